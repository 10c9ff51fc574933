/* SPDX-License-Identifier: Apache-2.0 */
/* Records as the cs_etm PMU sends them, for two CPUs with one ETR or with a TRBE each. */
#include "daemon/backend/aux-chunks.h"

#include "tests/unit.h"

enum { THREAD = 100 };

#define BODY(...)                                                                                  \
	((struct span){ (const uint8_t *)(const uint64_t[]){ __VA_ARGS__ },                        \
			sizeof((const uint64_t[]){ __VA_ARGS__ }) })

struct machine {
	struct request request;
	struct plan plan;
	struct cst_unit units[2];
	struct collector collector;
	struct aux_chunks chunks;
	uint64_t time_ns;
};

static int set_up(void **state, size_t sink_count)
{
	struct machine *machine = *state = calloc(1, sizeof(*machine));

	machine->plan.request = &machine->request;
	machine->collector = (struct collector){ .plan = &machine->plan, .units = machine->units };
	machine->chunks.collector = &machine->collector;
	for (size_t cpu = 0; cpu < 2; cpu++) {
		cst_unit_init(&machine->units[cpu], CST_PROTOCOL_ETM4);
		cst_unit_set_trace_id(&machine->units[cpu], 0x10 + 2 * cpu);
		assert_true(array_append(&machine->plan.sources,
					 (struct plan_source){ .sink = cpu % sink_count }));
	}
	return !array_extend_to(&machine->plan.sinks, sink_count) ||
	       !aux_chunks_init(&machine->chunks);
}

static int with_etr(void **state)
{
	return set_up(state, 1);
}

static int with_trbes(void **state)
{
	return set_up(state, 2);
}

static int tear_down(void **state)
{
	struct machine *machine = *state;

	aux_chunks_free(&machine->chunks);
	plan_free(&machine->plan);
	free(machine);
	return 0;
}

static void send(struct machine *machine, int cpu, struct perf_record record)
{
	record.trailer = (struct trailer){ ++machine->time_ns, THREAD, THREAD + cpu, cpu };
	assert_true(aux_chunks_add(&machine->chunks, cpu, &record));
}

static void start(struct machine *machine, int cpu)
{
	send(machine, cpu, (struct perf_record){ .type = RECORD_ITRACE_START });
}

static void leave(struct machine *machine, int cpu)
{
	send(machine, cpu, (struct perf_record){ .type = RECORD_SWITCH, .misc = MISC_SWITCH_OUT });
}

static const struct aux_chunk *data(struct machine *machine, int cpu, uint64_t position,
				    uint64_t size, uint64_t flags)
{
	send(machine, cpu,
	     (struct perf_record){ .type = RECORD_AUX, .body = BODY(position, size, flags) });
	return &machine->chunks.pending.items[machine->chunks.pending.count - 1];
}

static void each_trbe_has_its_own_windows_and_threads(void **state)
{
	const struct manifest_fragment *fragment;

	start(*state, 0);
	start(*state, 1);
	fragment = &data(*state, 1, 0, 100, AUX_RAW)->fragment;
	assert_true(fragment->buffer == 1 && fragment->tid == THREAD + 1 && !fragment->truncated);
	assert_true(fragment->window.begin == 2 && fragment->window.end == 3);
	fragment = &data(*state, 0, 0, 4096, AUX_RAW | AUX_COLLISION)->fragment;
	assert_true(fragment->buffer == 0 && fragment->window.begin == 1 && fragment->truncated);
	assert_int_equal(data(*state, 0, 4096, 64, AUX_RAW)->fragment.window.begin, 4);
}

static void only_a_trbe_skips_bytes_without_a_loss(void **state)
{
	data(*state, 0, 0, 100, AUX_RAW);
	assert_false(data(*state, 0, 4096, 300, AUX_RAW)->fragment.wrapped);
	assert_true(data(*state, 1, 4096, 64, 0)->fragment.wrapped);
}

static void an_overwriting_buffer_gives_the_end_of_its_data(void **state)
{
	assert_int_equal(data(*state, 0, 96, 32, AUX_OVERWRITE)->fragment.offset, 64);
}

static void an_empty_truncated_record_is_a_failed_start(void **state)
{
	struct machine *machine = *state;

	start(machine, 0);
	assert_true(data(machine, 0, 0, 0, AUX_TRUNCATED)->fragment.truncated);
	assert_int_equal(machine->collector.failed_starts, 1);
}

static void a_shared_sink_that_both_cpus_left_unsaved_is_suspect(void **state)
{
	struct machine *machine = *state;
	const struct aux_chunk *chunk;

	for (int round = 0; round < 2; round++) {
		start(machine, 0);
		start(machine, 1);
		leave(machine, 0);
		leave(machine, 1);
		if (round == 0)
			assert_false(data(machine, 1, 0, 64, 0)->was_unattended);
	}
	start(machine, 0);
	chunk = data(machine, 0, 0, 64, 0);
	assert_true(chunk->was_unattended && chunk->starts == 3 &&
		    chunk->fragment.tid == TID_UNKNOWN);
}

static void a_cpu_that_began_during_a_save_is_owed_in_the_next_chunk(void **state)
{
	const struct aux_chunk *chunk;

	start(*state, 0);
	leave(*state, 0);
	start(*state, 1);
	assert_int_equal(data(*state, 0, 0, 64, 0)->starts, 1);
	leave(*state, 1);
	start(*state, 1);
	leave(*state, 1);
	chunk = data(*state, 1, 0, 32, 0);
	assert_true(chunk->was_unattended && chunk->starts == 2);
}

static void shared_trace_that_never_arrives_is_a_loss(void **state)
{
	struct machine *machine = *state;

	start(machine, 0);
	start(machine, 1);
	assert_true(aux_chunks_finish(&machine->chunks));
	assert_int_equal(machine->chunks.pending.count, 1);
	assert_true(machine->chunks.pending.items[0].fragment.truncated);
}

static void an_announced_trace_id_displaces_a_guess(void **state)
{
	struct machine *machine = *state;

	send(machine, 0,
	     (struct perf_record){ .type = RECORD_HW_ID, .body = BODY(1ULL << 56 | 0xabcd12) });
	assert_int_equal(cst_unit_trace_id(&machine->units[0]), 0x12);
	assert_int_equal(cst_unit_trace_id(&machine->units[1]), 0x10);
}

static void a_thread_that_takes_over_running_events_is_noted(void **state)
{
	struct machine *machine = *state;
	history_log *switches = &machine->collector.switches;
	const struct perf_record arrival = { .type = RECORD_SWITCH,
					     .trailer = { 50, THREAD, THREAD + 7, 0 } };

	machine->collector.may_lack_thread_ids = true;
	start(machine, 0);
	leave(machine, 0);
	assert_true(aux_chunks_add(&machine->chunks, 0, &arrival));
	assert_int_equal(switches->count, 2);
	assert_int_equal(switches->items[0].tid, THREAD);
	assert_int_equal(switches->items[1].tid, THREAD + 7);
	assert_int_equal(switches->items[1].time_ns, 50);
	array_free(switches);
}

#define TEST(name, set_up) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_trbe_has_its_own_windows_and_threads, with_trbes),
		TEST(only_a_trbe_skips_bytes_without_a_loss, with_trbes),
		TEST(an_overwriting_buffer_gives_the_end_of_its_data, with_etr),
		TEST(an_empty_truncated_record_is_a_failed_start, with_etr),
		TEST(a_shared_sink_that_both_cpus_left_unsaved_is_suspect, with_etr),
		TEST(a_cpu_that_began_during_a_save_is_owed_in_the_next_chunk, with_etr),
		TEST(shared_trace_that_never_arrives_is_a_loss, with_etr),
		TEST(an_announced_trace_id_displaces_a_guess, with_etr),
		TEST(a_thread_that_takes_over_running_events_is_noted, with_trbes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
