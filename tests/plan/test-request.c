/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/cpu.h"
#include "daemon/plan/request.h"
#include "tests/hw/messages.h"

static void set(struct request *request, const char *name, const char *value)
{
	assert_int_equal(request_set(request, name, value, NULL), 0);
}

static void assert_bad(const char *name, const char *value, const char *words)
{
	cleanup_error struct cst_error *error = NULL;
	struct request request = { 0 };

	assert_int_equal(request_set(&request, name, value, &error), -1);
	assert_error_says(error, words);
	assert_int_equal(request.filters.count, 0);
	request_free(&request);
}

static void values_reach_their_fields(UNUSED void **state)
{
	struct request request = { 0 };
	cleanup_free char *cpus = NULL;

	set(&request, "cpu", "0, 2-3");
	set(&request, "cpu", "4,9");
	set(&request, "backend", "SysFS");
	set(&request, "duration", "1.5s");
	set(&request, "buffer-size", "16M");
	set(&request, "pid", "42");
	cpus = cpu_list_format(&request.cpus);
	assert_string_equal(cpus, "0,2-4,9");
	assert_int_equal(request.backend, BACKEND_SYSFS);
	assert_int_equal(request.duration, 1500000000);
	assert_int_equal(request.buffer_size, 16 << 20);
	assert_int_equal(request.scope, SCOPE_PID);
	assert_int_equal(request_set(&request, "all", NULL, NULL), -1);
	request_free(&request);
}

static void only_a_command_is_paused_unless_that_is_asked_for(UNUSED void **state)
{
	struct request request = { 0 };

	assert_true(request_pauses(&request));
	set(&request, "unit", "nginx");
	assert_true(request.scope == SCOPE_CGROUP && !request_pauses(&request));
	set(&request, "pause", NULL);
	assert_true(request_pauses(&request));
	set(&request, "no-pause", NULL);
	assert_int_equal(request_check(&request, NULL), -1);
	assert_int_equal(request_set(&request, "pid", "1", NULL), -1);
	assert_int_equal(request_set(&request, "cgroup", "/a", NULL), -1);
	request_free(&request);
}

static void flags_have_opposites(UNUSED void **state)
{
	struct request request = { 0 };

	set(&request, "timestamps", "Off");
	set(&request, "cycles", NULL);
	assert_true(request.no_timestamps && request.cycles);
	set(&request, "no-timestamps", "no");
	set(&request, "no-cycles", NULL);
	assert_false(request.no_timestamps || request.cycles);
}

static void bad_values_say_what_is_wanted(UNUSED void **state)
{
	assert_bad("bufer-size", "1M", "did you mean 'buffer-size'");
	assert_bad("no-sink", NULL, "unknown option");
	assert_bad("sink", NULL, "needs a value");
	assert_bad("cycles", "maybe", "true or false");
	assert_bad("cpu", "3-1", "a list of CPUs");
	assert_bad("cpu", "99999999999999999999", "a list of CPUs");
	assert_bad("pid", "-1", "a process ID");
	assert_bad("duration", "0", "a time");
	assert_bad("buffer-size", "4G", "8K to 2G");
	assert_bad("sync-period", "1000", "a power of two");
}

static void contradictions_are_refused(UNUSED void **state)
{
	assert_int_equal(request_check(&(struct request){ .window = 1, .every = 2 }, NULL), 0);
	assert_int_equal(request_check(&(struct request){ .window = 1 }, NULL), -1);
	assert_int_equal(request_check(&(struct request){ .window = 2, .every = 2 }, NULL), -1);
	assert_int_equal(
		request_check(&(struct request){ .return_stack = 1, .branch_broadcast = 1 }, NULL),
		-1);
}

static void filters_follow_the_syntax_of_perf(UNUSED void **state)
{
	struct request request = { 0 };
	const struct filter_spec *specs;

	set(&request, "filter", "start 0x400658@/test, stop 0x4006f0 @ /my dir/test ,\r\n");
	set(&request, "filter", "Filter init #2 / last @/a tracestop exit/8 filter start");
	set(&request, "exclude", "4096/0x20");
	specs = request.filters.items;
	assert_int_equal(request.filters.count, 6);
	assert_true(specs[0].kind == FILTER_START && specs[0].start.number == 0x400658);
	assert_string_equal(specs[1].file, "/my dir/test");
	assert_string_equal(specs[2].text, "Filter init #2 / last @/a");
	assert_int_equal(specs[2].start.number, 2);
	assert_string_equal(specs[2].extent.symbol, "last");
	assert_int_equal(specs[3].kind, FILTER_STOP);
	assert_string_equal(specs[4].start.symbol, "start");
	assert_true(specs[5].kind == FILTER_EXCLUDE && specs[5].extent.number == 0x20);
	request_free(&request);
}

static void bad_filters_are_explained(UNUSED void **state)
{
	assert_bad("filter", " , ", "empty");
	assert_bad("filter", "filter", "missing");
	assert_bad("filter", "filtre main", "'filtre main': an unknown action");
	assert_bad("filter", "filter 0x1000", "needs a size");
	assert_bad("filter", "filter 0x1000/0", "size is 0");
	assert_bad("filter", "filter 4006f0/4", "hexadecimal after 0x");
	assert_bad("filter", "start main/4", "no size");
	assert_bad("filter", "filter main @", "a file is missing");
	assert_bad("filter", "filter main #g", "counting from 1");
}

static void any_text_is_parsed_or_refused(UNUSED void **state)
{
	static const char *const pieces[] = { "filter", "start", "tracestop", " ", " ", ",", "/",
					      "@",	"#",	 "0x10",      "2", "f", "*", "\n" };
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		cleanup_error struct cst_error *error = NULL;
		filter_spec_list specs = { 0 };
		char text[128] = "";
		int status;

		for (size_t left = random_below(&seed, 10); left > 0; left--)
			strcat(text, pieces[random_below(&seed, COUNT_OF(pieces))]);
		status = filter_specs_parse(&specs, text, round % 2, &error);
		assert_int_equal(status, error ? -1 : 0);
		array_for_each(spec, &specs)
			assert_non_null(strstr(text, spec->text));
		filter_specs_free(&specs);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_reach_their_fields),
		cmocka_unit_test(only_a_command_is_paused_unless_that_is_asked_for),
		cmocka_unit_test(flags_have_opposites),
		cmocka_unit_test(bad_values_say_what_is_wanted),
		cmocka_unit_test(contradictions_are_refused),
		cmocka_unit_test(filters_follow_the_syntax_of_perf),
		cmocka_unit_test(bad_filters_are_explained),
		cmocka_unit_test(any_text_is_parsed_or_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
