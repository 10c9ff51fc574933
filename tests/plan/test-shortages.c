/* SPDX-License-Identifier: Apache-2.0 */
/* Machines that have too little of something, or that the virtual board cannot be. */
#include <signal.h>
#include <sys/wait.h>

#include "daemon/hw/pmu.h"
#include "tests/hw/sim/recording.h"

#define MIB (1ULL << 20)

static struct sim *sim;
static struct recording recording;

static const struct plan *plan_on(const struct sim_board *board, struct sim_kernel kernel,
				  const char *memory, const char *options)
{
	sim = sim_new(board, kernel);
	if (memory)
		sim_put(sim, memory, "proc/meminfo");
	return recording_start(&recording, sim, options);
}

static int tear_down(UNUSED void **state)
{
	recording_end(&recording);
	sim_free(sim);
	return 0;
}

static void fixed_trace_ids_end_at_cpu_47(UNUSED void **state)
{
	const struct plan *plan =
		plan_on(sim_server(50), (struct sim_kernel){ 601, false }, NULL, "");

	assert_int_equal(plan->sources.count, 48);
	assert_true(plan_notes_say(plan, "CPU 48-49 is not traced: before Linux 6.3"));
}

static void a_machine_has_111_trace_ids_before_6_12(UNUSED void **state)
{
	const struct plan *plan =
		plan_on(sim_server(114), (struct sim_kernel){ 606, true }, NULL, "");

	assert_int_equal(plan->sources.count, 111);
	assert_true(plan_notes_say(plan, "CPU 111-113 is not traced: the kernel has run out"));
	recording_end(&recording);
	assert_int_equal(recording_start(&recording, sim, "cpu=111-113")->sources.count, 3);
}

static void many_trbes_share_about_a_gibibyte(UNUSED void **state)
{
	const struct plan *plan = plan_on(sim_server(144), (struct sim_kernel){ 612, true },
					  "MemAvailable: 500000000 kB", "all");

	assert_int_equal(plan->sources.count, 144);
	assert_int_equal(plan->sinks.items->size, 8 * MIB);
}

static void cpus_are_left_out_when_memory_is_short(UNUSED void **state)
{
	const struct plan *plan =
		plan_on(&sim_hikey, (struct sim_kernel){ 612, true }, "MemAvailable: 12288 kB", "");

	assert_int_equal(plan->sources.count, 6);
	assert_true(plan_notes_say(plan, "CPU 6-7 is not traced: too little memory"));
}

static void a_contiguous_buffer_fits_in_the_pool(UNUSED void **state)
{
	const struct plan *plan = plan_on(&sim_hikey, (struct sim_kernel){ 612, false },
					  "MemAvailable: 8000000 kB\nCmaTotal: 65536 kB", "pid=1");

	assert_int_equal(plan->sinks.items->size, 32 * MIB);
	assert_false(plan_buffer_can_grow(plan));
}

static void timestamps_are_spaced_where_the_kernel_allows(UNUSED void **state)
{
	const struct plan *plan = plan_on(&sim_juno, (struct sim_kernel){ 703, false }, NULL, "");

	assert_int_equal(1 << (BITS(plan->sinks.items->perf_config[0], 7, 4) - 1), 512);
	assert_false(BIT(plan->sinks.items->perf_config[0], 28));
}

static void a_tpiu_that_perf_lists_is_still_driven_through_sysfs(UNUSED void **state)
{
	const struct plan *plan =
		plan_on(&sim_juno, (struct sim_kernel){ 601, false }, NULL, "sink=tpiu");

	assert_int_not_equal(
		pmu_sink_id(trace_path_root(recording.trace_path), plan->sinks.items->device), 0);
	assert_int_equal(plan->backend, BACKEND_SYSFS);
}

static void only_the_units_on_an_etr_are_tried_through_sysfs(UNUSED void **state)
{
	sim = sim_new(&sim_dragonboard, (struct sim_kernel){ 515, true });
	sim_put(sim, "0", "sys/bus/event_source/devices/cs_etm/sinks/trbe0");
	sim_echo(sim, &sim->devices[0], "reset", "1");
	assert_int_equal(recording_start(&recording, sim, "")->sinks.count, 4);
	assert_int_equal(cst_unit_trace_id(trace_path_unit(recording.trace_path, 0)), 1);
}

static void a_trbe_needs_the_idle_hold_even_where_units_are_saved(UNUSED void **state)
{
	sim = sim_new(&sim_juno, (struct sim_kernel){ 612, true });
	sim_put(sim, "0", "sys/devices/system/cpu/cpu1/cpuidle/state1/disable");
	sim_put(sim, "2", "sys/module/coresight_etm4x/parameters/pm_save_enable");
	sim_put(sim, "", "dev/cpu_dma_latency");
	assert_true(recording_start(&recording, sim, "all")->holds_idle);
}

static void a_failed_recovery_is_reported_and_tried_again(UNUSED void **state)
{
	sim = sim_new(&sim_juno, (struct sim_kernel){ 612, false });
	if (fork() == 0) {
		recording_start(&recording, sim, "all");
		raise(SIGKILL);
	}
	assert_true(wait(NULL) > 0);
	strcpy(sim->refused_attribute, "buffer_size");
	assert_refused(sim, "", "rm /run/cstrace/undo");
	sim->refused_attribute[0] = '\0';
	assert_true(plan_notes_say(recording_start(&recording, sim, "sink=etf"), "restored"));
	assert_int_equal(sim_find(sim, DEVICE_ETR)->buffer_size, MIB);
}

#define TEST(name) cmocka_unit_test_teardown(name, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(fixed_trace_ids_end_at_cpu_47),
		TEST(a_machine_has_111_trace_ids_before_6_12),
		TEST(many_trbes_share_about_a_gibibyte),
		TEST(cpus_are_left_out_when_memory_is_short),
		TEST(a_contiguous_buffer_fits_in_the_pool),
		TEST(timestamps_are_spaced_where_the_kernel_allows),
		TEST(a_tpiu_that_perf_lists_is_still_driven_through_sysfs),
		TEST(only_the_units_on_an_etr_are_tried_through_sysfs),
		TEST(a_trbe_needs_the_idle_hold_even_where_units_are_saved),
		TEST(a_failed_recovery_is_reported_and_tried_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
