/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/doctor.h"
#include "common/util/text.h"
#include "daemon/hw/cpu.h"

typedef bool cpu_test(const struct hardware_state *hardware, int cpu);

/* Reports the CPUs that have a fault. It is a failure if @is_fatal and every online CPU has it. */
static bool report_cpus(struct doctor *doctor, cpu_test *has_fault, bool is_fatal,
			const char *fault, const char *next_step)
{
	const struct hardware_state *hardware = &doctor->hardware;
	cleanup_free char *list = NULL;
	cpu_set_t cpus, affected;

	CPU_ZERO(&cpus);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (has_fault(hardware, cpu))
			CPU_SET(cpu, &cpus);
	if (CPU_COUNT(&cpus) == 0)
		return false;
	list = cpu_list_format(&cpus);
	CPU_AND(&affected, &cpus, &hardware->online);
	doctor_report(doctor,
		      is_fatal && CPU_EQUAL(&affected, &hardware->online) ? FINDING_FAILURE
									  : FINDING_WARNING,
		      next_step, "CPU %s: %s", list ?: "", fault);
	return true;
}

static bool has_no_unit(const struct hardware_state *hardware, int cpu)
{
	return CPU_ISSET(cpu, &hardware->online) && !hardware_state_unit_of(hardware, cpu);
}

static bool is_offline(const struct hardware_state *hardware, int cpu)
{
	return !CPU_ISSET(cpu, &hardware->online) && hardware_state_unit_of(hardware, cpu);
}

static bool is_forbidden(const struct hardware_state *hardware, int cpu)
{
	const struct unit_state *unit = hardware_state_unit_of(hardware, cpu);

	return unit && unit->etm.is_forbidden;
}

static bool reaches_kind(const struct hardware_state *hardware, int cpu, enum device_kind least)
{
	const struct unit_state *unit = hardware_state_unit_of(hardware, cpu);

	array_for_each(sink, &hardware->sinks)
		if (unit && sink->device->kind >= least &&
		    device_reaches(unit->etm.device, sink->device))
			return true;
	return false;
}

static bool has_no_path(const struct hardware_state *hardware, int cpu)
{
	return hardware_state_unit_of(hardware, cpu) && !reaches_kind(hardware, cpu, DEVICE_ETB);
}

static bool has_only_small_sinks(const struct hardware_state *hardware, int cpu)
{
	return reaches_kind(hardware, cpu, DEVICE_ETB) && !reaches_kind(hardware, cpu, DEVICE_ETR);
}

static bool may_sleep(const struct hardware_state *hardware, int cpu)
{
	const struct unit_state *unit = hardware_state_unit_of(hardware, cpu);

	return unit && unit->may_sleep;
}

static void check_drivers(struct doctor *doctor)
{
	const struct hardware_state *hardware = &doctor->hardware;

	doctor_report(doctor, FINDING_OK, NULL,
		      "Linux %s; trace units: %zu, sinks: %zu, perf PMU: %s",
		      hardware->kernel.release, hardware->units.count, hardware->sinks.count,
		      hardware->kernel.pmu.exists ? "yes" : "no");
	report_cpus(doctor, has_no_unit, true, "no trace unit",
		    "modprobe coresight-etm4x, and look for its messages in dmesg");
	report_cpus(doctor, is_offline, false, "offline",
		    "to trace it: echo 1 > /sys/devices/system/cpu/cpuN/online");
}

static void check_permissions(struct doctor *doctor)
{
	if (doctor->hardware.may_write)
		doctor_report(doctor, FINDING_OK, NULL, "sysfs is writable");
	else
		doctor_report(doctor,
			      doctor->hardware.kernel.pmu.exists ? FINDING_WARNING
								 : FINDING_FAILURE,
			      "run as root, with /sys writable",
			      "sysfs is not writable, so at most the perf back end can work");
}

static void check_firmware(struct doctor *doctor)
{
	if (!report_cpus(doctor, is_forbidden, true, "the firmware forbids trace (TRCAUTHSTATUS)",
			 "have the firmware or a board switch assert NIDEN or DBGEN"))
		doctor_report(doctor, FINDING_OK, NULL, "no unit is barred from tracing");
}

static void check_paths(struct doctor *doctor)
{
	bool has_fault =
		report_cpus(doctor, has_no_path, true, "no path to a sink that stores trace",
			    "modprobe -a coresight-funnel coresight-replicator coresight-tmc, "
			    "then see `cstrace topology`");

	has_fault |= report_cpus(doctor, has_only_small_sinks, false,
				 "no ETR or TRBE, so only the tail of a long run is kept",
				 "narrow the trace with --filter");
	if (!has_fault)
		doctor_report(doctor, FINDING_OK, NULL, "every unit reaches an ETR or a TRBE");
}

static void check_idle_states(struct doctor *doctor)
{
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (may_sleep(&doctor->hardware, cpu)) {
			doctor_report(doctor, FINDING_OK, NULL,
				      "deep idle can wipe a unit, so `record` holds it off");
			return;
		}
	doctor_report(doctor, FINDING_OK, NULL, "no enabled state can wipe a unit");
}

static bool check_unit_leftovers(struct doctor *doctor, const struct unit_state *unit)
{
	const char *name = unit->etm.device->name;
	cleanup_free char *release = text_format(
		"if that session is over: echo 0 > /" CORESIGHT_DEVICES "/%s/enable_source", name);
	const char *obstacle = unit->problem ? NULL : etm_find_obstacle(&unit->etm);

	if (unit->is_taken)
		doctor_report(doctor, FINDING_WARNING, release, "%s is enabled", name);
	else if (obstacle)
		doctor_report(doctor, FINDING_OK, NULL,
			      "%s: %s; `record` sets this right for its own run", name, obstacle);
	return unit->is_taken || obstacle;
}

static void check_leftovers(struct doctor *doctor)
{
	bool has_any = doctor->has_recovered;

	if (doctor->lock_error) {
		doctor_report_error(doctor, FINDING_FAILURE, doctor->lock_error);
		return;
	}
	if (doctor->has_recovered)
		doctor_report(doctor, FINDING_OK, NULL, "restored what a killed cstrace had left");
	array_for_each(unit, &doctor->hardware.units)
		has_any |= check_unit_leftovers(doctor, unit);
	array_for_each(sink, &doctor->hardware.sinks) {
		if (sink->is_running && !sink->user)
			doctor_report(doctor, FINDING_WARNING,
				      "end the perf or debugger session; if there is none, reboot "
				      "before using perf",
				      "%s is running, with no source enabled in sysfs",
				      sink->device->name);
		else if (sink->is_selected && !sink->user)
			doctor_report(doctor, FINDING_OK, NULL,
				      "%s is selected but idle; `record` works around it",
				      sink->device->name);
		has_any |= sink->is_running || sink->is_selected;
	}
	if (!has_any)
		doctor_report(doctor, FINDING_OK, NULL,
			      "nothing is enabled or set to trace nothing");
}

/* Most boards cannot, and need not, so this is never a warning. */
static void check_panics(struct doctor *doctor)
{
	static const char *const obstacles[] = {
		[PANIC_WRONG_SINK] = "that takes an ETR or an ETF",
		[PANIC_OLD_KERNEL] = "that takes Linux 6.15",
		[PANIC_LACKS_REGIONS] = ("its device tree node lacks a memory-region with the "
					 "memory-region-names \"tracedata\" and \"metadata\""),
		[PANIC_LACKS_TRACEDATA] = "its memory-region-names lack \"tracedata\"",
		[PANIC_LACKS_METADATA] = "its memory-region-names lack \"metadata\"",
	};
	const struct sink_state *best = NULL;

	array_for_each(sink, &doctor->hardware.sinks)
		if (!best || (COMPARE(sink->panic, best->panic)
				      ?: COMPARE(sink->device->kind, best->device->kind)) > 0)
			best = sink;
	if (best && best->panic == PANIC_SUPPORTED)
		doctor_report(doctor, FINDING_OK, NULL, "%s can keep its trace through one",
			      best->device->name);
	else if (best)
		doctor_report(doctor, FINDING_OK, NULL, "%s cannot keep its trace through one: %s",
			      best->device->name, obstacles[best->panic]);
}

void doctor_examine(struct doctor *doctor)
{
	static const struct {
		const char *topic;
		void (*run)(struct doctor *doctor);
	} checks[] = {
		{ "drivers", check_drivers },	      { "permissions", check_permissions },
		{ "firmware", check_firmware },	      { "paths", check_paths },
		{ "idle states", check_idle_states }, { "leftover state", check_leftovers },
		{ "panics", check_panics },
	};

	/* With no unit at all, the later checks would only mislead. */
	for (size_t i = 0; i < (doctor->hardware.units.count ? COUNT_OF(checks) : 1); i++) {
		doctor->topic = checks[i].topic;
		checks[i].run(doctor);
	}
}
