/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/service/rate-limit.h"
#include "daemon/session/incident.h"
#include "tests/unit.h"

static size_t count_admitted(struct rate_limit *limit, const struct rate *rate, uint64_t now)
{
	size_t count = 0;

	for (int i = 0; i < 100; i++)
		count += rate_limit_admit(limit, rate, now);
	return count;
}

static void a_burst_passes_and_is_earned_back_evenly(UNUSED void **state)
{
	const struct rate rate = { 5, 60 * SECOND };
	struct rate_limit limit = { 0 };

	assert_int_equal(count_admitted(&limit, &rate, 0), 5);
	assert_int_equal(count_admitted(&limit, &rate, 11 * SECOND), 0);
	assert_int_equal(count_admitted(&limit, &rate, 12 * SECOND), 1);
	assert_int_equal(count_admitted(&limit, &rate, 9999 * SECOND), 5);
	assert_int_equal(count_admitted(&(struct rate_limit){ 0 }, &(struct rate){ 1, 0 }, 0), 100);
}

static void no_storm_beats_the_rate_or_shuts_everything_out(UNUSED void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 100; round++) {
		const struct rate rate = { 1 + random_below(&seed, 9), SECOND };
		struct rate_limit limit = { 0 };
		uint64_t count = 0;

		for (uint64_t now = 0; now < 10 * SECOND;
		     now += random_below(&seed, 9 * MILLISECOND))
			count += rate_limit_admit(&limit, &rate, now);
		assert_in_range(count, 10 * rate.burst, 11 * rate.burst);
	}
}

static void a_report_is_told_from_chatter(UNUSED void **state)
{
	static const char *const reports[] = {
		"4,1,2,-;WARNING: CPU: 0 PID: 7 at kernel/fork.c:12 copy+0x10/0x20\n",
		"1,1,2,-,caller=T7;Unable to handle kernel NULL pointer dereference at virtual\n",
		"0,1,2,-;watchdog: BUG: soft lockup - CPU#1 stuck for 22s! [a:1]\n",
		"0,1,2,-;watchdog: Watchdog detected hard LOCKUP on cpu 1\n",
		"3,1,2,-;rcu: INFO: rcu_sched self-detected stall on CPU\n",
		"3,1,2,-;INFO: task sync:12 blocked for more than 120 seconds.\n SUBSYSTEM=x\n",
	};
	static const char *const chatter[] = {
		"30,1,2,-;app[12]: WARNING: CPU: too hot\n",
		"6,1,2,-;usb 1-1: DEBUG: BUG: none\n",
		"4,1,2,-;WARNING: an old mount option\n",
		"6,1,2,-;fine\n BUG: x\n",
		"BUG: ",
		"",
	};
	struct kernel_report report;

	for (size_t i = 0; i < COUNT_OF(chatter); i++)
		assert_false(kernel_log_parse(chatter[i], &report));
	for (size_t i = 0; i < COUNT_OF(reports); i++)
		assert_true(kernel_log_parse(reports[i], &report));
	assert_string_equal(report.text, "INFO: task sync:12 blocked for more than 120 seconds.");
	assert_int_equal(report.log_time, 2 * MICROSECOND);
}

static void a_fault_is_placed_only_as_far_as_the_trace_tells(UNUSED void **state)
{
	static const struct {
		enum trigger_kind kind;
		int cpu, time_ns;
		bool has_wrapped, has_subject, has_clock;
		enum fault_place place;
	} cases[] = {
		{ TRIGGER_CRASH, 0, 150, true, true, true, FAULT_IN_TRACE },
		{ TRIGGER_CRASH, 0, 50, true, true, true, FAULT_OVERWRITTEN },
		{ TRIGGER_CRASH, 0, 150, true, false, false, FAULT_OVERWRITTEN },
		{ TRIGGER_CRASH, 0, 150, false, false, true, FAULT_NOT_TRACED },
		{ TRIGGER_CRASH, 1, 150, true, true, true, FAULT_NOT_TRACED },
		{ TRIGGER_KERNEL, 0, 50, true, false, true, FAULT_OVERWRITTEN },
		{ TRIGGER_KERNEL, 0, 150, true, false, false, FAULT_UNCERTAIN },
		{ TRIGGER_KERNEL, 0, 150, false, false, false, FAULT_IN_TRACE },
	};
	struct plan plan = { .request = &(struct request){ .user = true, .kernel = true },
			     .filters = &(filter_list){ 0 },
			     .has_thread_ids = true };

	CPU_SET(0, &plan.cpus);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct incident incident = { .trigger = { .kind = cases[i].kind,
								.time_ns = cases[i].time_ns,
								.cpu = cases[i].cpu } };
		const struct session_summary summary = { .has_wrapped = cases[i].has_wrapped,
							 .has_subject = cases[i].has_subject,
							 .is_span_exact = cases[i].has_clock,
							 .span = { 100, 200 } };

		assert_int_equal(incident_find_fault(&incident, &plan, &summary), cases[i].place);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_burst_passes_and_is_earned_back_evenly),
		cmocka_unit_test(no_storm_beats_the_rate_or_shuts_everything_out),
		cmocka_unit_test(a_report_is_told_from_chatter),
		cmocka_unit_test(a_fault_is_placed_only_as_far_as_the_trace_tells),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
