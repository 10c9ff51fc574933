/* SPDX-License-Identifier: Apache-2.0 */
/* Choices and refusals, on a simulated Juno. */
#include <signal.h>
#include <sys/wait.h>

#include "common/util/text.h"
#include "tests/hw/sim/recording.h"

#define TRCIDR0_BARE "0x0" /* no timestamps, cycle counts, return stack or broadcast */

static int with_kernel(void **state, struct sim_kernel kernel)
{
	*state = sim_new(&sim_juno, kernel);
	return 0;
}

static int with_linux_6_12(void **state)
{
	return with_kernel(state, (struct sim_kernel){ 612, false });
}

static int with_linux_4_9(void **state)
{
	return with_kernel(state, (struct sim_kernel){ 409, false });
}

static int with_trbe(void **state)
{
	return with_kernel(state, (struct sim_kernel){ 612, true });
}

static int tear_down(void **state)
{
	sim_free(*state);
	return 0;
}

static void assert_choice(struct sim *sim, const char *options, enum backend backend,
			  const char *sink)
{
	struct recording recording;
	const struct plan *plan = recording_start(&recording, sim, options);

	assert_int_equal(plan->backend, backend);
	assert_string_equal(plan->sinks.items->device->name, sink);
	recording_end(&recording);
}

static void assert_noted(struct sim *sim, const char *options, const char *words, size_t sources)
{
	struct recording recording;
	const struct plan *plan = recording_start(&recording, sim, options);

	assert_true(plan_notes_say(plan, words));
	assert_int_equal(plan->sources.count, sources);
	recording_end(&recording);
}

static void perf_is_preferred_unless_it_cannot_serve(void **state)
{
	assert_choice(*state, "", BACKEND_PERF, "tmc_etr0");
	assert_choice(*state, "pid=1", BACKEND_PERF, "tmc_etr0");
	assert_choice(*state, "all", BACKEND_SYSFS, "tmc_etr0");
	assert_choice(*state, "stall", BACKEND_SYSFS, "tmc_etr0");
	assert_choice(*state, "exclude=main", BACKEND_SYSFS, "tmc_etr0");
	assert_choice(*state, "filter=filter main, start main", BACKEND_SYSFS, "tmc_etr0");
	assert_choice(*state, "filter=main", BACKEND_SYSFS, "tmc_etr0");
	assert_choice(*state, "filter=main;cpu=0", BACKEND_PERF, "tmc_etr0");
	assert_choice(*state, "filter=tracestop main", BACKEND_SYSFS, "tmc_etr0");
	assert_choice(*state, "sink=tpiu", BACKEND_SYSFS, "tpiu0");
	assert_refused(*state, "backend=perf;exclude=main",
		       "cannot exclude a range; use --backend=sysfs");
	assert_refused(*state, "backend=perf;sink=tpiu", "cannot drive a sink of kind tpiu");
}

static void trbe_and_vhe_need_perf(void **state)
{
	struct recording recording;
	const struct plan *plan = recording_start(&recording, *state, "all;cycles");

	assert_int_equal(plan->backend, BACKEND_PERF);
	assert_int_equal(plan->sinks.items->perf_config[0], 1 << 12 | 1 << 15 | 1 << 28);
	assert_int_equal(plan->sinks.items->perf_config[2], 0);
	assert_int_equal(trace_path_unit(recording.trace_path, 0)->protocol, CST_PROTOCOL_ETE);
	assert_int_equal(trace_path_unit(recording.trace_path, 0)->registers[CST_TRCCONFIGR],
			 0x8890);
	recording_end(&recording);
	assert_choice(*state, "all;sink=etr", BACKEND_PERF, "tmc_etr0");
	assert_noted(*state, "stall", "under a VHE kernel", 6);
	assert_refused(*state, "sink=trbe;stall", "perf back end cannot stall");
	assert_refused(*state, "sink=trbe;backend=sysfs", "cannot drive a sink of kind trbe");
}

static void a_sink_has_many_spellings(void **state)
{
	static const char *const spellings[] = {
		"etf",	      "ETF",	       "tmc_etf0",	    "etf0",
		"@tmc_etf0",  "20010000.etf",  "20010000.tmc",	    "etf@20010000",
		"0x20010000", "/dev/tmc_etf0", "devices/tmc_etf0/",
	};

	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		cleanup_free char *options = text_format("sink=%s", spellings[i]);

		assert_choice(*state, options, BACKEND_PERF, "tmc_etf0");
	}
	assert_noted(*state, "sink=etf", "only the tail", 6);
	assert_refused(*state, "sink=etb",
		       "no sink 'etb'; this machine has tmc_etf0, tpiu0, tmc_etr0");
	assert_refused(*state, "sink=tmc_etf1",
		       "CPU 0-5 cannot be traced: no path leads to tmc_etf1");
}

static void cpus_that_do_not_work_are_listed(void **state)
{
	struct sim *sim = *state;

	sim_put(sim, "0-3,6", "sys/devices/system/cpu/online");
	sim_put(sim, "0x88", CORESIGHT_DEVICES "/etm1/mgmt/trcauthstatus");
	assert_noted(sim, "", "CPU 4-5 is not traced: it is offline", 3);
	assert_noted(sim, "", "CPU 6 is not traced: the kernel has found no trace unit", 3);
	assert_noted(sim, "cpu=0-1", "CPU 1 is not traced: the firmware forbids", 1);
	assert_refused(sim, "cpu=5", "CPU 5 cannot be traced: it is offline");
}

static void start_and_stop_filters_keep_a_command_on_one_cpu(void **state)
{
	assert_noted(*state, "filter=start main", "confined to CPU 0", 1);
	assert_noted(*state, "filter=stop main;cpu=2-3", "pin the thread", 2);
	assert_noted(*state, "filter=start main;pid=1", "pin the thread", 6);
}

static void the_probe_decides_on_thread_ids_and_timestamps(void **state)
{
	struct sim *sim = *state;
	struct recording recording;
	const struct plan *plan;

	sim->lacks_thread_ids = true;
	plan = recording_start(&recording, sim, "");
	assert_true(!plan->has_thread_ids && plan->has_timestamps);
	assert_true(plan_notes_say(plan, "CONFIG_PID_IN_CONTEXTIDR"));
	recording_end(&recording);
	sim->lacks_thread_ids = false;
	sim->has_frozen_clock = true;
	plan = recording_start(&recording, sim, "all");
	assert_true(plan->has_thread_ids && !plan->has_timestamps);
	assert_true(plan_notes_say(plan, "timestamp generator is off"));
	recording_end(&recording);
}

static void what_a_unit_lacks_is_refused(void **state)
{
	struct sim *sim = *state;

	assert_refused(sim, "filter=1/4,8/4,16/4,32/4,start 64",
		       "need 9 address comparators, and etm0 (CPU 0) has 8");
	sim_put(sim, TRCIDR0_BARE, CORESIGHT_DEVICES "/etm2/trcidr/trcidr0");
	assert_refused(sim, "cycles", "etm2 (CPU 2) does not support --cycles");
	assert_refused(sim, "return-stack", "--return-stack");
	assert_choice(sim, "cycles;cpu=0-1", BACKEND_PERF, "tmc_etr0");
	assert_noted(sim, "", "no timestamps", 6);
}

static void busy_hardware_is_left_alone(void **state)
{
	struct sim *sim = *state;
	struct sim_device *stm = sim_find(sim, DEVICE_STM), *etr = sim_find(sim, DEVICE_ETR);
	struct sim before;

	sim_echo(sim, etr, "enable_sink", "1");
	sim_echo(sim, stm, "enable_source", "1");
	before = *sim;
	assert_refused(sim, "sink=etr", "tmc_etr0 is busy with trace from stm0");
	assert_memory_equal(sim, &before, sizeof(before));
	/* The STM's trace does not pass through the first ETF. */
	assert_choice(sim, "all", BACKEND_SYSFS, "tmc_etf0");
	assert_true(etr->is_selected && stm->sink == etr);
	sim_echo(sim, &sim->devices[0], "enable_source", "1");
	assert_refused(sim, "", "echo 0 > /sys/bus/coresight/devices/");
	assert_ptr_equal(sim->devices[0].sink, etr);
}

static void a_sink_that_runs_alone_is_perfs_or_stuck(void **state)
{
	struct sim *sim = *state;
	struct sim_device *etr = sim_find(sim, DEVICE_ETR);

	etr->is_held_by_perf = true;
	assert_refused(sim, "", "perf, a debugger or a reader of the sink holds");
	assert_refused(sim, "backend=perf;sink=etr", "busy");
	assert_false(etr->is_selected);
	etr->is_held_by_perf = false;
	etr->is_stuck = true;
	assert_choice(sim, "", BACKEND_SYSFS, "tmc_etr0");
}

static void two_runs_exclude_each_other(void **state)
{
	cleanup_free char *words = text_format("another cstrace (pid %d)", getpid());
	struct recording first;

	recording_start(&first, *state, "");
	assert_refused(*state, "", words);
	recording_end(&first);
	assert_choice(*state, "", BACKEND_PERF, "tmc_etr0");
}

static void recovery_spares_a_source_that_was_taken_since(void **state)
{
	struct sim *sim = *state;
	struct recording recording;

	if (fork() == 0) {
		recording_start(&recording, sim, "all;cpu=0");
		raise(SIGKILL);
	}
	assert_true(wait(NULL) > 0);
	sim_echo(sim, &sim->devices[0], "mode", "8000000");
	assert_refused(sim, "cpu=0", "someone else has enabled");
	assert_ptr_equal(sim->devices[0].sink, sim_find(sim, DEVICE_ETR));
}

static void a_setting_that_does_not_hold_is_an_error(void **state)
{
	struct sim *sim = *state;

	strcpy(sim->ignored_attribute, "syncfreq");
	assert_refused(sim, "all", "etm0: syncfreq should be 0xc, but the kernel kept 0x8");
	strcpy(sim->ignored_attribute, "addr_range");
	assert_refused(sim, "all", "etm0: addr_range should be 0x0 0xffffffffffffffff, but");
}

static void the_default_buffer_shrinks_to_what_the_kernel_grants(void **state)
{
	struct sim *sim = *state;
	cleanup_free char *words = NULL;
	struct recording recording;
	const struct plan *plan;

	assert_int_equal(recording_start(&recording, sim, "all")->sinks.items->size, 256 << 20);
	recording_end(&recording);
	sim->largest_buffer = 40 << 20;
	assert_int_equal(recording_start(&recording, sim, "all")->sinks.items->size, 32 << 20);
	recording_end(&recording);
	plan = recording_start(&recording, sim, "all;buffer-size=64M");
	words = plan_describe_buffers(plan);
	assert_string_equal(words, "tmc_etr0 (32 MiB, where 64 MiB was asked for)");
	assert_false(plan_buffer_can_grow(plan));
	recording_end(&recording);
}

static void an_old_etr_keeps_its_size(void **state)
{
	struct recording recording;
	const struct plan *plan =
		recording_start(&recording, *state, "buffer-size=8M;sink=tmc_etr0");

	assert_true(plan_notes_say(plan, "--buffer-size has no effect"));
	assert_int_equal(plan->sinks.items->size, 1 << 20);
	recording_end(&recording);
	assert_refused(*state, "backend=perf", "before 5.2");
}

static bool holds_idle(struct sim *sim, const char *options)
{
	struct recording recording;
	bool holds = recording_start(&recording, sim, options)->holds_idle;

	recording_end(&recording);
	return holds;
}

static void deep_idle_is_held_off_unless_the_driver_saves_state(void **state)
{
	struct sim *sim = *state;

	assert_false(holds_idle(sim, ""));
	sim_put(sim, "0", "sys/devices/system/cpu/cpu1/cpuidle/state1/disable");
	assert_refused(sim, "", "--no-idle-hold");
	sim_put(sim, "", "dev/cpu_dma_latency");
	assert_true(holds_idle(sim, ""));
	assert_false(holds_idle(sim, "no-idle-hold") || holds_idle(sim, "cpu=0"));
	sim_put(sim, "2", "sys/module/coresight_etm4x/parameters/pm_save_enable");
	assert_false(holds_idle(sim, ""));
}

static void bad_symbols_are_refused_with_suggestions(void **state)
{
	assert_refused(*state, "filter=tear_donw", "did you mean tear_down");
	assert_refused(*state, "filter=with_linux", "with_linux_4_9");
	assert_refused(*state, "filter=start do_work", "add --kernel");
	assert_refused(*state, "kernel;filter=do_wrok",
		       "the kernel has no function 'do_wrok'; did you mean do_work");
	assert_refused(*state, "kernel;filter=helper", "'helper #2' at 0xffff800080010200");
	assert_choice(*state, "kernel;filter=helper #2", BACKEND_PERF, "tmc_etr0");
	assert_refused(*state, "kernel;filter=helper #2 / do_work", "ends before it begins");
	assert_refused(*state, "filter=main/0x10000000", "ends outside the code");
	assert_refused(*state, "filter=start 0x70000000@/proc/self/exe",
		       "neither an address nor a file offset");
	assert_refused(*state, "filter=main@/nonexistent", "cannot open /nonexistent");
	assert_refused(*state, "all;filter=main", "instead of --all");
}

static void a_filter_follows_its_file_to_where_it_is_loaded(void **state)
{
	struct sim *sim = *state;
	cleanup_free char *path = realpath("/proc/self/exe", NULL);
	struct recording recording;
	const struct filter *filter =
		recording_start(&recording, sim, "backend=sysfs;filter=main")->filters->items;
	uint64_t page = filter->offset & ~0xfffULL, address = 0x550000 + filter->offset - page;

	trace_path_explain_silence(recording.trace_path, 0, &recording.error);
	assert_error_says(recording.error, "was never loaded");
	assert_false(
		trace_path_note_mapping(recording.trace_path, "/other", 0x550000, 0x1000, page));
	assert_true(trace_path_note_mapping(recording.trace_path, path, 0x550000, 0x1000, page));
	assert_false(trace_path_note_mapping(recording.trace_path, path, 0x550000, 0x1000, page));
	assert_int_equal(trace_path_stop(recording.trace_path, NULL) |
				 trace_path_start(recording.trace_path, NULL),
			 0);
	assert_true(sim_execute(&sim->devices[0].hardware, address, 0, 1));
	assert_true(sim_execute(&sim->devices[0].hardware, address + filter->size - 1, 0, 1));
	assert_false(sim_execute(&sim->devices[0].hardware, address + filter->size, 0, 1));
	recording_end(&recording);
}

#define ON(machine, test) cmocka_unit_test_setup_teardown(test, machine, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON(with_linux_6_12, perf_is_preferred_unless_it_cannot_serve),
		ON(with_trbe, trbe_and_vhe_need_perf),
		ON(with_linux_6_12, a_sink_has_many_spellings),
		ON(with_linux_6_12, cpus_that_do_not_work_are_listed),
		ON(with_linux_6_12, start_and_stop_filters_keep_a_command_on_one_cpu),
		ON(with_linux_6_12, the_probe_decides_on_thread_ids_and_timestamps),
		ON(with_linux_6_12, what_a_unit_lacks_is_refused),
		ON(with_linux_6_12, busy_hardware_is_left_alone),
		ON(with_linux_6_12, a_sink_that_runs_alone_is_perfs_or_stuck),
		ON(with_linux_6_12, two_runs_exclude_each_other),
		ON(with_linux_6_12, recovery_spares_a_source_that_was_taken_since),
		ON(with_linux_6_12, a_setting_that_does_not_hold_is_an_error),
		ON(with_linux_6_12, the_default_buffer_shrinks_to_what_the_kernel_grants),
		ON(with_linux_4_9, an_old_etr_keeps_its_size),
		ON(with_linux_6_12, deep_idle_is_held_off_unless_the_driver_saves_state),
		ON(with_linux_6_12, bad_symbols_are_refused_with_suggestions),
		ON(with_linux_6_12, a_filter_follows_its_file_to_where_it_is_loaded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
