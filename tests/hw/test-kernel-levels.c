/* SPDX-License-Identifier: Apache-2.0 */
/* The same plans, after the same leftovers, with the drivers of each era, on every board. */
#include <signal.h>
#include <sys/wait.h>

#include "common/util/text.h"
#include "tests/hw/sim/recording.h"

#define PROGRAM_TID 5
#define COURSE_SIZE 16

struct machine {
	size_t board_index;
	struct sim_kernel kernel;
	struct sim *sim;
	char name[64];
};

static const struct sim_board *const boards[] = { &sim_juno, &sim_hikey, &sim_dragonboard };

/* The virtual board runs these plans on 6.12 itself, and a TRBE from 6.1 on. */
static const struct sim_kernel kernels[] = {
	{ 409, false }, { 419, false }, { 502, false }, { 504, false }, { 507, false },
	{ 508, false }, { 510, false }, { 601, false }, { 606, false }, { 515, true },
};

/* What a CPU runs, in order. A letter stands for each place. None lies in this test's own code. */
static const struct step {
	char letter;
	uint64_t address;
} steps[] = {
	{ 'a', 0x50000ffc }, { 'b', 0x50001000 }, { 'c', 0x50001080 },
	{ 'd', 0x500010fc }, { 'e', 0x50001100 }, { 'K', SIM_KERNEL_FUNCTION },
	{ 'f', 0x50002000 }, { 'g', 0x50007000 }, { 'L', SIM_KERNEL_FUNCTION + 0x100 },
};

static const struct {
	const char *options, *traced;
	enum device_kind sink;
} plans[] = {
	{ "", "abcdefg", DEVICE_ETR },
	{ "kernel;sink=etf", "KL", DEVICE_ETF },
	{ "user;kernel;sink=tpiu;cycles;return-stack;stall;sync-period=1K", "abcdeKfgL",
	  DEVICE_TPIU },
	{ "filter=filter 0x50001000/0x100, filter 0x50002000/4", "bcdf", DEVICE_ETR },
	{ "exclude=0x50001000/0x100", "aefg", DEVICE_ETR },
	{ "filter=0x50001000/0x2000;exclude=0x50001080/4", "bdef", DEVICE_ETR },
	{ "all;filter=start 0x50001080, stop 0x50002000", "cdef", DEVICE_ETR },
	{ "kernel;filter=filter do_work", "K", DEVICE_ETR },
};

static const struct leftover {
	const char *attribute, *value;
	enum sim_type perf_filter;
} leftovers[] = {
	{ "addr_idx", "2", 0 },
	{ "reset", "1", 0 },
	{ "mode", "0", 0 },
	{ "event_vinst", "0", 0 },
	{ "ns_exlevel_vinst", "7", 0 },
	{ NULL, NULL, SIM_NONE },
	{ NULL, NULL, SIM_RANGE },
	{ NULL, NULL, SIM_START },
};

static const char *run_course(const struct sim *sim, struct sim_config config, int tid,
			      char traced[COURSE_SIZE])
{
	int kernel_level = sim->kernel.has_trbe ? 2 : 1;
	char *end = traced;

	for (size_t i = 0; i < COUNT_OF(steps); i++)
		if (sim_execute(&config, steps[i].address,
				BIT(steps[i].address, 63) ? kernel_level : 0, tid))
			*end++ = steps[i].letter;
	*end = '\0';
	return traced;
}

static void leave(struct sim *sim, const struct leftover *leftover)
{
	sim_reboot(sim);
	if (!leftover->attribute)
		sim_run_perf(sim, leftover->perf_filter);
	for (int cpu = 0; cpu < sim->cpu_count && leftover->attribute; cpu++)
		sim_echo(sim, &sim->devices[cpu], leftover->attribute, leftover->value);
	/* A flag that would take the trace of every plan but one. */
	sim_find(sim, DEVICE_ETF)->is_selected = true;
}

static void assert_same_unit(const struct sim *sim, const struct sim_device *now,
			     const struct sim_device *before)
{
	struct sim_config config = now->config;
	char traced[COURSE_SIZE], traced_before[COURSE_SIZE];

	assert_int_equal(now->trace_id, before->trace_id);
	/* `mode` hides whether these units are started, and cstrace leaves them so. */
	if (sim->kernel.version < 505 && before->config.type[0] != SIM_START)
		config.is_started = before->config.is_started;
	/* Nor can a started unit whose `mode` says otherwise be made again. */
	if (sim->kernel.version >= 505 && before->config.is_started &&
	    !BIT(before->config.mode, 27))
		config.is_started = true;
	assert_string_equal(run_course(sim, config, PROGRAM_TID, traced),
			    run_course(sim, before->config, PROGRAM_TID, traced_before));
	assert_int_equal(config.addr_idx, before->config.addr_idx);
	assert_int_equal(config.syncfreq, before->config.syncfreq);
	if (sim->kernel.version < 603)
		return;
	/* No attribute shows the first, and the driver refuses the boot value of the second. */
	config.features = before->config.features;
	config.cyc_threshold = before->config.cyc_threshold;
	assert_memory_equal(&config, &before->config, sizeof(config));
}

static void assert_as_before(const struct sim *sim, const struct sim *before)
{
	for (int i = 0; i < sim->device_count; i++) {
		assert_null(sim->devices[i].sink);
		assert_int_equal(sim->devices[i].is_selected, before->devices[i].is_selected);
		assert_int_equal(sim->devices[i].buffer_size, before->devices[i].buffer_size);
		if (i < sim->cpu_count)
			assert_same_unit(sim, &sim->devices[i], &before->devices[i]);
	}
}

static void check_plan(struct sim *sim, size_t index)
{
	cleanup_free char *options = text_format("backend=sysfs;%s", plans[index].options);
	const struct sim before = *sim;
	struct recording recording;
	char traced[COURSE_SIZE];

	assert_int_equal(recording_start(&recording, sim, options)->sources.count, sim->cpu_count);
	for (int cpu = 0; cpu < sim->cpu_count; cpu++) {
		const struct sim_device *unit = &sim->devices[cpu];
		const uint32_t *registers = trace_path_unit(recording.trace_path, cpu)->registers;

		assert_ptr_equal(unit->sink, sim_find(sim, plans[index].sink));
		assert_string_equal(run_course(sim, unit->hardware, PROGRAM_TID, traced),
				    plans[index].traced);
		assert_int_equal(unit->hardware.event_ts, 0);
		assert_int_equal(registers[CST_TRCCONFIGR], unit->hardware.features);
		assert_int_equal(registers[CST_TRCTRACEIDR], unit->trace_id);
	}
	recording_end(&recording);
	assert_as_before(sim, &before);
}

static void check_topology(struct sim *sim)
{
	CLEANUP(topology_free) struct topology *topology = topology_read(sim->root, NULL);

	assert_non_null(topology);
	assert_int_equal(topology->devices.count, sim->device_count);
	for (const struct sim_device *real = sim->devices; real < sim->devices + sim->device_count;
	     real++) {
		const struct device *device = topology_find(topology, real->name);
		const char *at = real->part ? strchr(real->part->node, '@') : NULL;
		const struct sim_device *output;
		size_t count = 0;

		assert_int_equal(device->kind, real->kind);
		assert_int_equal(device->cpu, real->cpu);
		assert_int_equal(device->address,
				 at ? strtoull(at + 1, NULL, 16) : ADDRESS_UNKNOWN);
		for (; (output = sim_output(sim, real, count)); count++)
			assert_true(device_reaches(device, topology_find(topology, output->name)));
		assert_int_equal(device->outputs.count, count + (real->kind == DEVICE_ETE));
	}
}

/* Without resets, comparators keep their types from run to run, and must not run out. */
static void check_repeated_use(struct sim *sim)
{
	sim_reboot(sim);
	for (size_t i = 0; i < COUNT_OF(plans); i++)
		check_plan(sim, i);
}

static void check_watcher_is_hidden(struct sim *sim)
{
	struct recording recording;
	char traced[COURSE_SIZE];

	sim_reboot(sim);
	/* Under VHE the unit cannot see thread IDs. */
	assert_int_equal(recording_start(&recording, sim, "backend=sysfs")->has_thread_ids,
			 !sim->kernel.has_trbe);
	assert_string_equal(run_course(sim, sim->devices[0].hardware, SIM_WATCHER_TID, traced),
			    sim->kernel.has_trbe ? "abcdefg" : "");
	recording_end(&recording);
}

static void check_automatic_choice(struct sim *sim, const struct leftover *leftover)
{
	struct recording recording;
	const struct plan *plan;
	struct sim before;

	leave(sim, leftover);
	before = *sim;
	plan = recording_start(&recording, sim, "");
	assert_int_equal(plan->backend, sim->kernel.version >= 502 ? BACKEND_PERF : BACKEND_SYSFS);
	assert_int_equal(plan->sinks.count, sim->kernel.has_trbe ? sim->cpu_count : 1);
	assert_int_equal(plan->sinks.items->device->kind,
			 sim->kernel.has_trbe ? DEVICE_TRBE : DEVICE_ETR);
	assert_true(plan->has_thread_ids && plan->has_timestamps);
	for (int cpu = 0; cpu < sim->cpu_count && !sim->kernel.has_trbe; cpu++)
		assert_int_equal(cst_unit_trace_id(trace_path_unit(recording.trace_path, cpu)),
				 sim->devices[cpu].trace_id);
	/*
	 * Without a reset, the types that perf gives to comparators cannot be undone; nor, before
	 * 5.5, can their level conditions.
	 */
	if (sim->kernel.version >= 505)
		sim_run_perf(sim, sim->kernel.version >= 603 ? SIM_RANGE : leftover->perf_filter);
	recording_end(&recording);
	assert_as_before(sim, &before);
}

static void check_recovery_after_a_kill(struct sim *sim)
{
	struct recording recording;
	struct sim before;
	int status;

	sim_reboot(sim);
	before = *sim;
	if (fork() == 0) {
		recording_start(&recording, sim,
				"backend=sysfs;kernel;filter=do_work;buffer-size=2M");
		raise(SIGKILL);
	}
	assert_true(wait(&status) > 0 && WIFSIGNALED(status));
	assert_non_null(sim->devices[0].sink);
	assert_true(
		plan_notes_say(recording_start(&recording, sim, "backend=sysfs"), "was killed"));
	recording_end(&recording);
	assert_as_before(sim, &before);
}

static void every_plan_works(void **state)
{
	const struct machine *machine = *state;
	struct sim *sim = machine->sim;

	check_topology(sim);
	/* Every board meets each leftover and each plan. The pairs of them are shared out. */
	for (size_t i = 0; i < COUNT_OF(leftovers); i++) {
		for (size_t plan = (i + machine->board_index) % COUNT_OF(boards);
		     plan < COUNT_OF(plans); plan += COUNT_OF(boards)) {
			leave(sim, &leftovers[i]);
			check_plan(sim, plan);
		}
		check_automatic_choice(sim, &leftovers[i]);
	}
	check_repeated_use(sim);
	check_watcher_is_hidden(sim);
	check_recovery_after_a_kill(sim);
}

/* The simulation must have the faults that the tests above claim to get past. */
static void reset_does_harm_in_older_kernels(UNUSED void **state)
{
	struct sim *sim = sim_new(&sim_juno, (struct sim_kernel){ 508, false });
	char traced[COURSE_SIZE];

	assert_string_equal(run_course(sim, sim->devices[1].config, PROGRAM_TID, traced),
			    "abcdeKfgL");
	sim_echo(sim, &sim->devices[1], "reset", "1");
	assert_string_equal(run_course(sim, sim->devices[1].config, PROGRAM_TID, traced), "");
	assert_int_equal(sim->devices[1].trace_id, 2);
	sim_free(sim);
}

static int set_up(void **state)
{
	struct machine *machine = *state;

	machine->sim = sim_new(boards[machine->board_index], machine->kernel);
	return 0;
}

static int tear_down(void **state)
{
	sim_free(((struct machine *)*state)->sim);
	return 0;
}

int main(void)
{
	struct machine machines[COUNT_OF(boards) * COUNT_OF(kernels)];
	struct CMUnitTest tests[COUNT_OF(machines) + 1] = {
		cmocka_unit_test(reset_does_harm_in_older_kernels),
	};

	for (size_t i = 0; i < COUNT_OF(machines); i++) {
		struct machine *machine = &machines[i];

		machine->board_index = i % COUNT_OF(boards);
		machine->kernel = kernels[i / COUNT_OF(boards)];
		snprintf(machine->name, sizeof(machine->name), "%s, Linux %d.%d%s",
			 boards[machine->board_index]->name, machine->kernel.version / 100,
			 machine->kernel.version % 100,
			 machine->kernel.has_trbe ? ", ETE with TRBE" : "");
		tests[i + 1] = (struct CMUnitTest){ machine->name, every_plan_works, set_up,
						    tear_down, machine };
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
