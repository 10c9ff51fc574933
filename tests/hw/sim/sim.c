/* SPDX-License-Identifier: Apache-2.0 */
/* The driver core: sinks, paths, and enabling sources. */
#include "tests/hw/sim/sim.h"

#include <ftw.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "common/util/text.h"
#include "daemon/backend/probe.h"
#include "tests/unit.h"

#define DEFAULT_BUFFER_SIZE 0x100000

__typeof__(sysfs_read) __real_sysfs_read, __wrap_sysfs_read;
__typeof__(sysfs_write) __wrap_sysfs_write;
__typeof__(probe_run) __wrap_probe_run;

static struct sim *current;

struct sim_device *sim_output(struct sim *sim, const struct sim_device *device, size_t index)
{
	const char *node = device->part && index < 2 ? device->part->outputs[index] : NULL;

	for (int i = 0; node && i < sim->device_count; i++)
		if (strcmp(sim->devices[i].part->node, node) == 0)
			return &sim->devices[i];
	return NULL;
}

static bool reaches(struct sim *sim, const struct sim_device *from, const struct sim_device *to)
{
	return from && (from == to || reaches(sim, sim_output(sim, from, 0), to) ||
			reaches(sim, sim_output(sim, from, 1), to));
}

static struct sim_device *first_selected_below(struct sim *sim, struct sim_device *device)
{
	if (!device || device->is_selected)
		return device;
	return first_selected_below(sim, sim_output(sim, device, 0))
		       ?: first_selected_below(sim, sim_output(sim, device, 1));
}

static struct sim_device *find_sink(struct sim *sim, struct sim_device *source)
{
	if (sim->kernel.version >= 510)
		return first_selected_below(sim, source);
	for (int i = 0; i < sim->device_count; i++)
		if (sim->devices[i].is_selected)
			return reaches(sim, source, &sim->devices[i]) ? &sim->devices[i] : NULL;
	return NULL;
}

static bool is_running(struct sim *sim, const struct sim_device *sink)
{
	for (const struct sim_device *source = sim->devices;
	     source < sim->devices + sim->device_count; source++)
		if (source->sink && reaches(sim, source, sink) && reaches(sim, sink, source->sink))
			return true;
	return sink->is_held_by_perf || sink->is_stuck;
}

static int enable(struct sim *sim, struct sim_device *source)
{
	struct sim_device *sink = find_sink(sim, source);

	if (source->sink)
		return 0;
	if (!sink)
		return EINVAL;
	if (sink->is_held_by_perf)
		return EBUSY;
	if (sink->kind == DEVICE_ETR && sink->buffer_size > sim->largest_buffer)
		return ENOMEM;
	source->sink = sink;
	source->hardware = source->config;
	source->hardware_trace_id = source->trace_id;
	return 0;
}

static int write_attribute(struct sim *sim, struct sim_device *device, const char *name,
			   const char *value)
{
	bool is_switch = strncmp(name, "enable_", 7) == 0, is_on = strcmp(value, "1") == 0;
	uint64_t size = strtoull(value, NULL, 0);

	if (strcmp(name, sim->refused_attribute) == 0)
		return EIO;
	if (strcmp(name, sim->ignored_attribute) == 0)
		return 0;
	if (is_switch && !is_on && strcmp(value, "0") != 0)
		return EINVAL;
	if (strcmp(name, "enable_source") == 0 && is_on)
		return enable(sim, device);
	if (strcmp(name, "enable_source") == 0)
		device->sink = NULL;
	else if (strcmp(name, "enable_sink") == 0)
		device->is_selected = is_on;
	else if (strcmp(name, "buffer_size") != 0)
		return sim_unit_write(sim, device, name, value);
	else if (device->kind != DEVICE_ETR || sim->kernel.version < 419)
		return ENOENT;
	else if (size % 4096)
		return EINVAL;
	else
		device->buffer_size = (uint32_t)size;
	return 0;
}

static int read_attribute(struct sim *sim, struct sim_device *device, const char *name, char *value)
{
	bool is_etr = device->kind == DEVICE_ETR;

	if (strcmp(name, "enable_source") == 0)
		sprintf(value, "%d", device->sink != NULL);
	else if (strcmp(name, "enable_sink") == 0)
		sprintf(value, "%d", device->is_selected);
	else if (strcmp(name, "mgmt/ctl") == 0 && (is_etr || device->kind == DEVICE_ETF))
		sprintf(value, "0x%x", is_running(sim, device));
	else if (strcmp(name, "mgmt/rsz") == 0 && is_etr)
		sprintf(value, "0x%" PRIx64, is_running(sim, device) ? device->buffer_size / 4 : 0);
	else if (strcmp(name, "buffer_size") == 0 && is_etr && sim->kernel.version >= 419)
		sprintf(value, "0x%" PRIx64, device->buffer_size);
	else
		return device < sim->devices + sim->cpu_count
			       ? sim_unit_read(sim, device, name, value)
			       : ENOENT;
	return 0;
}

static struct sim_device *device_at(const struct sysfs_dir *dir)
{
	for (int i = 0; current && i < current->device_count; i++)
		if (strcmp(current->devices[i].name, sysfs_name(dir)) == 0)
			return &current->devices[i];
	return NULL;
}

int __wrap_sysfs_read(const struct sysfs_dir *dir, const char *name, char value[SYSFS_VALUE_SIZE],
		      struct cst_error **error)
{
	struct sim_device *device = device_at(dir);
	int cause = device ? read_attribute(current, device, name, value) : ENOENT;

	if (cause == ENOENT)
		return __real_sysfs_read(dir, name, value, error);
	return cause ? error_from_errno(error, cause, "%s: cannot read %s", device->name, name) : 0;
}

int __wrap_sysfs_write(const struct sysfs_dir *dir, const char *name, const char *value,
		       struct cst_error **error)
{
	struct sim_device *device = device_at(dir);
	int cause = device ? write_attribute(current, device, name, value) : ENOENT;

	return cause ? error_from_errno(error, cause, "%s: cannot write %s to %s", sysfs_name(dir),
					value, name)
		     : 0;
}

/* The simulation makes no trace, so it says what one would show. */
void __wrap_probe_run(struct trace_path *trace_path, struct probe_findings *findings)
{
	const struct plan *plan = trace_path_plan(trace_path);

	assert_int_equal(plan->sources.count, 1);
	findings->lacks_thread_ids = current->lacks_thread_ids;
	findings->has_frozen_clock = current->has_frozen_clock && plan->has_timestamps;
}

void sim_echo(struct sim *sim, struct sim_device *device, const char *name, const char *value)
{
	assert_int_equal(write_attribute(sim, device, name, value), 0);
}

struct sim_device *sim_find(struct sim *sim, enum device_kind kind)
{
	for (int i = 0; i < sim->device_count; i++)
		if (sim->devices[i].kind == kind)
			return &sim->devices[i];
	return NULL;
}

void sim_reboot(struct sim *sim)
{
	cleanup_free char *online = text_format("0-%d", sim->cpu_count - 1);

	sim_put(sim, online, "sys/devices/system/cpu/online");
	sim->largest_buffer = UINT32_MAX;
	sim->ignored_attribute[0] = '\0';
	for (struct sim_device *device = sim->devices; device < sim->devices + sim->device_count;
	     device++) {
		device->sink = NULL;
		device->is_selected = device->is_held_by_perf = device->is_stuck = false;
		device->buffer_size = DEFAULT_BUFFER_SIZE;
		if (device < sim->devices + sim->cpu_count)
			sim_unit_boot(sim, device);
	}
}

struct sim *sim_new(const struct sim_board *board, struct sim_kernel kernel)
{
	struct sim *sim =
		mmap(NULL, sizeof(*sim), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(sim, MAP_FAILED);
	sim->kernel = kernel;
	snprintf(sim->root, sizeof(sim->root), "%s/cstrace-sim-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	assert_non_null(mkdtemp(sim->root));
	for (const struct sim_part *part = board->parts; part->node; part++) {
		bool is_unit = part->kind == DEVICE_ETM;

		sim->devices[sim->device_count++] = (struct sim_device){
			.part = part,
			.kind = is_unit && kernel.has_trbe ? DEVICE_ETE : part->kind,
			.cpu = is_unit ? sim->cpu_count++ : -1,
		};
	}
	for (int cpu = 0; kernel.has_trbe && cpu < sim->cpu_count; cpu++)
		sim->devices[sim->device_count++] =
			(struct sim_device){ .kind = DEVICE_TRBE, .cpu = cpu };
	sim_make_tree(sim);
	sim_reboot(sim);
	return current = sim;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			UNUSED struct FTW *walk)
{
	return remove(path);
}

void sim_free(struct sim *sim)
{
	nftw(sim->root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	munmap(sim, sizeof(*sim));
	current = NULL;
}
