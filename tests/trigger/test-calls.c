/* SPDX-License-Identifier: Apache-2.0 */
#include <cstrace/trigger.h>

#include "daemon/hw/clock.h"
#include "daemon/plan/request.h"
#include "daemon/trigger/call-timer.h"
#include "daemon/trigger/function-exits.h"
#include "daemon/trigger/program-requests.h"
#include "tests/unit.h"

static void a_trigger_is_read_as_people_write_it(UNUSED void **state)
{
	static const struct {
		const char *text, *name, *file;
		uint64_t limit;
	} cases[] = {
		{ "handle", "handle", NULL, 0 },
		{ "handle>5ms", "handle", NULL, 5 * MILLISECOND },
		{ " handle @ libz.so >= 1.5 s ", "handle", "libz.so", 1500 * MILLISECOND },
		{ "pool<int>::take", "pool<int>::take", NULL, 0 },
		{ "take<int>>2us", "take<int>", NULL, 2 * MICROSECOND },
		{ "it::operator->", "it::operator->", NULL, 0 },
	};
	static const char *const bad[] = { ">5ms", "handle>", "handle>soon", "handle>0",
					   "handle@" };
	struct request request = { 0 };

	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_int_equal(request_set(&request, "trigger", bad[i], NULL), -1);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(request_set(&request, "trigger", cases[i].text, NULL), 0);
		assert_string_equal(request.triggers.items[i].name, cases[i].name);
		assert_string_equal(request.triggers.items[i].file ?: "-", cases[i].file ?: "-");
		assert_int_equal(request.triggers.items[i].limit, cases[i].limit);
	}
	assert_true(request.ring);
	request_free(&request);
}

static const uint32_t program[] = {
	0x340000c0, /* 0: cbz w0, 24 */
	0x8b208820, /* 4: add x0, x1, w0, sxtb #2 */
	0xd61f0000, /* 8: br x0, within a switch */
	0x94000004, /* 12: bl 28 */
	0x14000004, /* 16: b 32, a stub */
	0xd65f0bff, /* 20: retaa */
	0xd65f03c0, /* 24: ret, in a function that is jumped to */
	0xd65f03c0, /* 28: ret, in a function that is only called */
	0xd61f0220, /* 32: br x17 */
};

static bool find_function(UNUSED const void *context, uint64_t place, struct code_span *function)
{
	*function = (struct code_span){ place, 4 };
	return place < 32;
}

static bool read_word(UNUSED const void *context, uint64_t place, uint32_t *word)
{
	*word = program[place / 4];
	return true;
}

static void exits_follow_jumps_and_not_calls(UNUSED void **state)
{
	const struct code_reader reader = { find_function, read_word, NULL };
	struct function_exits exits = function_exits_find(&reader, (struct code_span){ 0, 24 });
	const uint64_t expected[] = { 16, 20, 24 };

	assert_int_equal(exits.count, COUNT_OF(expected));
	assert_memory_equal(exits.places, expected, sizeof(expected));
	assert_true(exits.has_open_jump);
}

static void calls_are_told_apart_by_thread_and_stack(UNUSED void **state)
{
	enum { ENTRY = 0x1000, EXIT = 0x1040 };
	static const struct {
		uint64_t time_ns, pc, sp;
		int32_t tid;
		uint64_t duration; /* if it fires */
	} hits[] = {
		{ 0, ENTRY, 800, 1, 0 },    { 10, ENTRY, 700, 1, 0 },  { 20, EXIT, 700, 1, 0 },
		{ 150, ENTRY, 800, 2, 0 },  { 160, EXIT, 800, 2, 0 },  { 170, EXIT, 600, 1, 0 },
		{ 180, EXIT, 800, 1, 180 }, { 400, EXIT, 800, 1, 0 },  { 500, ENTRY, 800, 1, 0 },
		{ 900, ENTRY, 800, 1, 0 },  { 1000, EXIT, 800, 1, 0 },
	};
	struct call_timer timer = { &(struct function_trigger){ "f", NULL, 100 }, .entry = ENTRY };

	for (size_t i = 0; i < COUNT_OF(hits); i++) {
		const struct breakpoint_hit hit = { hits[i].time_ns, hits[i].pc, hits[i].sp,
						    .tid = hits[i].tid };
		struct trigger trigger = { 0 };

		assert_int_equal(call_timer_judge(&timer, &hit, &trigger), hits[i].duration > 0);
		assert_int_equal(trigger.duration, hits[i].duration);
	}
	call_timer_reset(&timer);
}

static bool rename_thread(struct program_requests *requests, int32_t tid, const char *name,
			  trigger_list *fired)
{
	struct history_event event = { .kind = HISTORY_NAME, .pid = 1, .tid = tid };

	snprintf(event.name, sizeof(event.name), "%s", name);
	return program_requests_take(requests, &event, fired);
}

static void labels_of_two_threads_do_not_mix_or_overflow(UNUSED void **state)
{
	struct program_requests requests = { 0 };
	trigger_list fired = { 0 };

	assert_false(rename_thread(&requests, 1, "worker", &fired));
	assert_true(rename_thread(&requests, 1, CST_TRIGGER_MARK "the first pie", &fired));
	for (int i = 0; i < 100; i++)
		assert_true(rename_thread(&requests, 2, CST_TRIGGER_MARK "without end, ", &fired));
	assert_true(rename_thread(&requests, 1, CST_TRIGGER_MARK "ce", &fired));
	assert_true(rename_thread(&requests, 1, "worker", &fired));
	assert_true(rename_thread(&requests, 2, "other", &fired));
	assert_false(rename_thread(&requests, 2, "other", &fired));
	assert_int_equal(fired.count, 2);
	assert_string_equal(fired.items[0].text, "the first piece");
	assert_int_equal(strlen(fired.items[1].text), CST_TRIGGER_LABEL_MOST);
	program_requests_free(&requests);
	array_free(&fired);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_trigger_is_read_as_people_write_it),
		cmocka_unit_test(exits_follow_jumps_and_not_calls),
		cmocka_unit_test(calls_are_told_apart_by_thread_and_stack),
		cmocka_unit_test(labels_of_two_threads_do_not_mix_or_overflow),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
