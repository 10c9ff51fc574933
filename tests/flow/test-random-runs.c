/* SPDX-License-Identifier: Apache-2.0 */
/* Properties of the whole pipeline, on random programs and with every mix of trace options. */
#include "decoder/engine/pipeline.h"
#include "tests/flow/random-run.h"

enum { TRACE_SIZE = 12000 };

struct decode {
	uint64_t digest, gaps;
	ARRAY(uint32_t) executed;
};

struct manner {
	size_t most_piece; /* of a random size up to this */
	bool has_cache;
};

static void note(struct decode *decode, struct batch *batch, const struct block_table *blocks)
{
	batch_seal(batch);
	array_for_each(record, &batch->records) {
		decode->digest = digest_record(decode->digest, record,
					       record->kind == CST_RECORD_RANGE
						       ? block_table_get(blocks, record->block)
						       : NULL);
		decode->gaps += record->kind == CST_RECORD_GAP;
		for (int i = 0; i < record->instruction_count; i++)
			assert_true(array_append(&decode->executed, record->address + 4 * i));
	}
	batch_clear(batch);
}

static struct decode decode(const struct random_run *run, const uint32_t *code, uint64_t seed,
			    struct manner manner)
{
	struct memory memory = { RANDOM_CODE_START, code, 4 * RANDOM_CODE_WORDS };
	struct pipeline pipeline = { .follower.fragment.tid = TID_UNKNOWN };
	struct block_table blocks = { 0 };
	struct worker_scratch scratch = { .graph = { .read_memory = memory_read,
						     .memory_context = &memory } };
	struct decode result = { 0 };
	struct batch batch = { 0 };

	block_table_init(&blocks);
	assert_int_equal(graph_init(&scratch.graph, &blocks, NULL), 0);
	if (!manner.has_cache)
		scratch.graph.max_nodes = 0;
	pipeline_start(&pipeline, &run->unit, CST_FRAMING_NONE, 0);
	for (size_t at = 0, size; !pipeline.has_ended; at += size) {
		size = 1 + random_below(&seed, manner.most_piece);
		size = MIN(size, run->trace.count - at);
		assert_true((size ? pipeline_feed(&pipeline, &scratch, run->trace.items + at, size,
						  NULL)
				  : pipeline_end(&pipeline, &scratch, NULL)) >= 0);
		while (pipeline_drain(&pipeline, &scratch, &batch, manner.most_piece, NULL) > 0)
			note(&result, &batch, &blocks);
		note(&result, &batch, &blocks);
	}
	batch_free(&batch);
	pipeline_free(&pipeline);
	worker_scratch_free(&scratch);
	block_table_free(&blocks);
	return result;
}

static const struct manner usual = { PIECE_SIZE, true };

static void damage(struct random_run *run, uint64_t *seed, size_t at, size_t size)
{
	for (size_t i = at; i < at + size; i++)
		run->trace.items[i] = random_next(seed);
}

static void for_each_run(void (*check)(struct random_run *run, const uint32_t *code, uint64_t seed))
{
	for (unsigned int seed = 0; seed < 2 * (RUN_ALL_OPTIONS + 1); seed++) {
		uint32_t code[RANDOM_CODE_WORDS];
		struct random_run run;

		random_code(seed, code);
		run = random_run(seed, code, seed & RUN_ALL_OPTIONS, TRACE_SIZE);
		check(&run, code, seed);
		random_run_free(&run);
	}
}

static void check_flow(struct random_run *run, const uint32_t *code, uint64_t seed)
{
	struct decode got = decode(run, code, seed, usual);

	assert_int_equal(got.gaps, 0);
	assert_int_equal(got.executed.count, run->executed.count);
	assert_memory_equal(got.executed.items, run->executed.items, 4 * got.executed.count);
	array_free(&got.executed);
}

static void decoding_gives_what_ran(UNUSED void **state)
{
	for_each_run(check_flow);
}

static void check_manners(struct random_run *run, const uint32_t *code, uint64_t seed)
{
	const struct manner others[] = { { 1, true }, { 40, true }, { PIECE_SIZE, false } };
	struct decode expected;

	for (uint64_t i = 0; i < (seed > RUN_ALL_OPTIONS ? 40 : 0); i++)
		run->trace.items[hash_pair(seed, i) % TRACE_SIZE] ^= 1 << i % 8;
	expected = decode(run, code, seed, usual);
	array_free(&expected.executed);
	for (size_t i = 0; i < COUNT_OF(others); i++) {
		struct decode got = decode(run, code, seed, others[i]);

		array_free(&got.executed);
		assert_int_equal(got.digest, expected.digest);
	}
}

static void splits_and_the_cache_change_no_record(UNUSED void **state)
{
	for_each_run(check_manners);
}

/* The first and last quarters of the flow are more than a sync period from the middle. */
static void check_damage(struct random_run *run, const uint32_t *code, uint64_t seed)
{
	size_t kept = run->executed.count / 4;
	struct decode got;

	damage(run, &seed, TRACE_SIZE / 2, 1 + random_below(&seed, 200));
	got = decode(run, code, seed, usual);
	assert_memory_equal(got.executed.items, run->executed.items, 4 * kept);
	assert_memory_equal(got.executed.items + got.executed.count - kept,
			    run->executed.items + run->executed.count - kept, 4 * kept);
	array_free(&got.executed);
}

static void damage_spares_the_flow_around_it(UNUSED void **state)
{
	for_each_run(check_damage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decoding_gives_what_ran),
		cmocka_unit_test(splits_and_the_cache_change_no_record),
		cmocka_unit_test(damage_spares_the_flow_around_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
