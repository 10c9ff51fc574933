/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/hardware-state.h"

#include "daemon/hw/cpu.h"
#include "daemon/hw/sink.h"

static void read_unit(struct unit_state *unit, const struct device *device,
		      const struct hardware_state *hardware)
{
	unit->etm.device = device;
	unit->is_taken = source_is_enabled(device);
	if (!CPU_ISSET(device->cpu, &hardware->online))
		unit->problem = "it is offline";
	else if (!sysfs_has(&device->dir, "trcidr"))
		unit->problem =
			"its unit is an ETMv3 or PTM, which cstrace decodes but does not drive";
	else if (etm_read(&unit->etm, device, NULL) < 0)
		unit->problem = "its unit's ID registers cannot be read";
	else if (unit->is_taken)
		unit->problem = "someone else has enabled its trace unit";
	else if (unit->etm.is_forbidden)
		unit->problem = "the firmware forbids trace (TRCAUTHSTATUS)";
}

static void read_sink(struct sink_state *sink, const struct device *device)
{
	*sink = (struct sink_state){
		.device = device,
		.size = sink_size(device),
		.perf_id = pmu_sink_id(device->dir.root, device),
		.panic = panic_memory_support(device),
		.is_resizable =
			device->kind == DEVICE_ETR && sysfs_has(&device->dir, "buffer_size"),
		.is_contiguous = sink_needs_contiguous_memory(device),
		.is_selected = sysfs_number_or(&device->dir, "enable_sink", 0),
		.is_running = sink_is_running(device),
	};
}

/* A TPIU has no register to say that it runs, so its flag must do. */
static void note_user(struct hardware_state *hardware, const struct device *source)
{
	array_for_each(sink, &hardware->sinks)
		if ((sink->device->kind == DEVICE_TPIU ? sink->is_selected : sink->is_running) &&
		    device_reaches(source, sink->device))
			sink->user = source;
}

static int add_device(struct hardware_state *hardware, const struct device *device,
		      struct cst_error **error)
{
	if (device_is_sink(device)) {
		struct sink_state *sink = array_push(&hardware->sinks);

		if (!sink)
			return error_no_memory(error);
		read_sink(sink, device);
	} else if (device_is_trace_unit(device) && device->cpu >= 0) {
		struct unit_state *unit = array_push(&hardware->units);

		if (!unit)
			return error_no_memory(error);
		read_unit(unit, device, hardware);
		hardware->may_write |= sysfs_can_write(&device->dir, "enable_source");
	}
	return 0;
}

int hardware_state_read(struct hardware_state *hardware, struct topology *topology,
			struct cst_error **error)
{
	hardware->topology = topology;
	hardware->page_size = sysconf(_SC_PAGESIZE);
	kernel_read(topology->root, &hardware->kernel);
	cpu_read_online(topology->root, &hardware->online);
	array_for_each(device, &topology->devices)
		if (add_device(hardware, *device, error) < 0)
			return -1;
	array_for_each(device, &topology->devices)
		if (source_is_enabled(*device))
			note_user(hardware, *device);
	array_for_each(unit, &hardware->units) {
		unit->has_deep_idle = cpu_has_deep_idle(topology->root, unit->etm.device->cpu);
		unit->may_sleep = unit->has_deep_idle && !unit->etm.survives_idle;
	}
	return 0;
}

void hardware_state_free(struct hardware_state *hardware)
{
	array_free(&hardware->units);
	array_free(&hardware->sinks);
}

const struct unit_state *hardware_state_unit_of(const struct hardware_state *hardware, int cpu)
{
	array_for_each(unit, &hardware->units)
		if (unit->etm.device->cpu == cpu)
			return unit;
	return NULL;
}

const struct sink_state *hardware_state_sink_of(const struct hardware_state *hardware,
						const struct device *device)
{
	array_for_each(sink, &hardware->sinks)
		if (sink->device == device)
			return sink;
	return NULL;
}
