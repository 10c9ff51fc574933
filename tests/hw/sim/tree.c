/* SPDX-License-Identifier: Apache-2.0 */
/* The files of the simulated machine, as each kernel lays them out. */
#include <fcntl.h>
#include <sys/stat.h>

#include "common/util/text.h"
#include "tests/hw/sim/sim.h"
#include "tests/unit.h"

#define PLATFORM "sys/devices/platform"
#define DEVICE_TREE "sys/firmware/devicetree/base"
#define PMU "sys/bus/event_source/devices/cs_etm"

/* A list of NAME or NAME=CONTENT. */
static const struct files {
	enum device_kind kind;
	int since;
	const char *list;
} device_files[] = {
	{ DEVICE_ETM, 0,
	  "enable_source reset mode nr_addr_cmp=0x4 numcidc=0x1 nr_cntr=0x2 "
	  "mgmt/trcauthstatus=0xcc "
	  "trcidr/trcidr0=0x28000ea1 trcidr/trcidr1=0x4100f404 trcidr/trcidr2=0x488 "
	  "trcidr/trcidr3=0xd7b0004 trcidr/trcidr4=0x11170004 trcidr/trcidr5=0x28c7081e "
	  "trcidr/trcidr8=0x0 trcidr/trcidr9=0x0 trcidr/trcidr10=0x0 trcidr/trcidr11=0x0 "
	  "trcidr/trcidr12=0x0 trcidr/trcidr13=0x0" },
	{ DEVICE_ETM, 505, "addr_cmp_view addr_exlevel_s_ns" },
	{ DEVICE_ETE, 0, "mgmt/trcdevarch=0x47705a13 trcidr/trcidr1=0x4100fff0" },
	{ DEVICE_STM, 0, "enable_source port_enable" },
	{ DEVICE_FUNNEL, 0, "funnel_ctrl" },
	{ DEVICE_TPIU, 0, "enable_sink" },
	{ DEVICE_ETF, 0, "enable_sink mgmt/devid=0x380 mgmt/rsz=0x4000" },
	{ DEVICE_ETR, 0, "enable_sink mgmt/devid=0x340" },
	{ DEVICE_ETR, 419, "buffer_size" },
	{ DEVICE_TRBE, 0, "enable_sink align=0x6 flag=0x1" },
};

static const struct files pmu_files[] = {
	{ 0, 0, "type=11 nr_addr_filters=8 format/cycacc=config:12 format/timestamp=config:28" },
	{ 0, 414, "format/retstack=config:29" },
	{ 0, 501, "format/sinkid=config2:0-31" },
	{ 0, 502, "format/contextid=config:14" },
	{ 0, 512, "format/contextid1=config:14 format/contextid2=config:15" },
	{ 0, 600, "format/branch_broadcast=config:8" },
	{ 0, 703, "format/timestamp=config:4-7" },
};

static void make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0755);
	}
}

static void put_bytes(const struct sim *sim, const char *name, const void *bytes, size_t size)
{
	cleanup_free char *path = text_format("%s/%s", sim->root, name);
	cleanup_close int fd = -1;

	make_parents(path);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	assert_int_equal(write(fd, bytes, size), size);
}

void sim_put(const struct sim *sim, const char *text, const char *format, ...)
{
	cleanup_free char *line = text_format("%s\n", text);
	char name[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(name, sizeof(name), format, arguments);
	va_end(arguments);
	put_bytes(sim, name, line, strlen(line));
}

void sim_put_list(const struct sim *sim, const char *folder, const char *list)
{
	cleanup_free char *copy = strdup(list);

	for (char *rest = copy, *item; (item = strsep(&rest, " "));) {
		const char *name = strsep(&item, "=");

		sim_put(sim, item ?: "", "%s/%s", folder, name);
	}
}

static void put_link(const struct sim *sim, const char *folder, const char *name,
		     const char *target)
{
	cleanup_free char *from = text_format("%s/%s/%s", sim->root, folder, name);
	cleanup_free char *to = text_format("%s/%s", sim->root, target);

	make_parents(from);
	assert_int_equal(symlink(to, from), 0);
}

static void put_property(const struct sim *sim, const char *node, const char *name,
			 const void *bytes, size_t size)
{
	cleanup_free char *path = text_format(DEVICE_TREE "/%s/%s", node, name);

	put_bytes(sim, path, bytes, size);
}

/* Each end of link @number has a phandle, and names the other. */
static void put_endpoint(const struct sim *sim, const char *node, int number, bool is_input)
{
	bool is_legacy = sim->kernel.version < 420;
	const char *ports = is_legacy ? "ports" : is_input ? "in-ports" : "out-ports";
	cleanup_free char *path = text_format("%s/%s/port@%d/endpoint", node, ports, number);
	uint32_t own = htobe32(2 * number + 1 + is_input),
		 other = htobe32(2 * number + 2 - is_input);

	put_property(sim, path, "phandle", &own, sizeof(own));
	put_property(sim, path, "remote-endpoint", &other, sizeof(other));
	if (is_legacy && is_input)
		put_property(sim, path, "slave-mode", "", 0);
}

static void put_node(const struct sim *sim, const struct sim_part *part)
{
	bool is_tmc = part->kind == DEVICE_ETF || part->kind == DEVICE_ETR;
	cleanup_free char *compatible =
		text_format("arm,coresight-%s", is_tmc ? "tmc" : device_kind_name(part->kind));

	put_property(sim, part->node, "compatible", compatible, strlen(compatible) + 1);
}

/* Such as 20010000.etf, from etf@20010000. */
static char *parent_name(const struct sim_part *part)
{
	const char *at = strchr(part->node, '@');

	return at ? text_format("%s.%.*s", at + 1, (int)(at - part->node), part->node)
		  : strdup(part->node);
}

static char *folder_of(const struct sim_device *device)
{
	cleanup_free char *parent = device->part ? parent_name(device->part) : strdup("trbe");

	return text_format(PLATFORM "/%s/%s", parent, device->name);
}

static void name_device(struct sim *sim, struct sim_device *device)
{
	bool is_tmc = device->kind == DEVICE_ETF || device->kind == DEVICE_ETR;
	cleanup_free char *old_name = sim->kernel.version < 503 ? parent_name(device->part) : NULL;
	int number = 0;

	for (const struct sim_device *other = sim->devices; other < device; other++)
		number += other->kind == device->kind;
	if (old_name)
		snprintf(device->name, sizeof(device->name), "%s", old_name);
	else
		snprintf(device->name, sizeof(device->name), "%s%s%d", is_tmc ? "tmc_" : "",
			 device_kind_name(device->kind), number);
}

static void put_wiring(struct sim *sim, const struct sim_device *device, const char *folder)
{
	cleanup_free char *node = text_format(DEVICE_TREE "/%s", device->part->node);
	const struct sim_device *output;

	put_node(sim, device->part);
	put_link(sim, folder, "../of_node", node);
	for (int i = 0; (output = sim_output(sim, device, i)); i++) {
		cleanup_free char *name = text_format("connections/out:%d", i);
		cleanup_free char *target = folder_of(output);
		int link = 2 * (device - sim->devices) + i;

		put_endpoint(sim, device->part->node, link, false);
		put_endpoint(sim, output->part->node, link, true);
		if (sim->kernel.version >= 508)
			put_link(sim, folder, name, target);
	}
}

static void put_device(struct sim *sim, const struct sim_device *device)
{
	cleanup_free char *folder = folder_of(device);
	cleanup_free char *number = text_format("%d", device->cpu);
	cleanup_free char *sink_id = text_format("0x%x", (int)(0xa000 + (device - sim->devices)));

	sim_put(sim, "", "%s/uevent", folder);
	for (const struct files *files = device_files;
	     files < device_files + COUNT_OF(device_files); files++)
		if (files->since <= sim->kernel.version &&
		    (files->kind == device->kind ||
		     (files->kind == DEVICE_ETM && device->kind == DEVICE_ETE)))
			sim_put_list(sim, folder, files->list);
	put_link(sim, CORESIGHT_DEVICES, device->name, folder);
	if (device->kind == DEVICE_ETM || device->kind == DEVICE_ETE)
		sim_put(sim, number, "%s/cpu", folder);
	if (device->kind >= (sim->kernel.version <= 601 ? DEVICE_TPIU : DEVICE_ETB) &&
	    sim->kernel.version >= 501)
		sim_put(sim, sink_id, PMU "/sinks/%s", device->name);
	if (device->part)
		put_wiring(sim, device, folder);
}

void sim_make_tree(struct sim *sim)
{
	int version = sim->kernel.version;
	cleanup_free char *release = text_format("%d.%d.0-sim", version / 100, version % 100);

	for (int i = 0; i < sim->device_count; i++)
		name_device(sim, &sim->devices[i]);
	for (int i = 0; i < sim->device_count; i++)
		put_device(sim, &sim->devices[i]);
	for (size_t i = 0; i < COUNT_OF(pmu_files); i++)
		if (pmu_files[i].since <= version)
			sim_put_list(sim, PMU, pmu_files[i].list);
	if (sim->kernel.has_trbe)
		sim_put_list(sim, PMU, "format/contextid=config:15");
	sim_put(sim, release, "proc/sys/kernel/osrelease");
	sim_put(sim, "first boot", "proc/sys/kernel/random/boot_id");
	sim_put(sim, "MemAvailable: 2000000 kB\nCmaTotal: 1048576 kB", "proc/meminfo");
	sim_put(sim, "", "run/utmp");
	sim_put(sim,
		"ffff800080000000 T _stext\nffff800080010000 T do_work\n"
		"ffff800080010100 t helper\nffff800080010200 t helper\nffff800080020000 T _etext",
		"proc/kallsyms");
}
