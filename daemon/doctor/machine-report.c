/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/doctor/machine-report.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "daemon/hw/kernel.h"

/* Only what describes the hardware. Context comparators, for one, can name a process. */
static const char *const device_attributes[] = {
	"mgmt/trcdevarch",
	"mgmt/trcdevid",
	"mgmt/trcdevtype",
	"mgmt/trcauthstatus",
	"mgmt/trcpidr0",
	"mgmt/trcpidr1",
	"mgmt/trcpidr2",
	"mgmt/trcpidr3",
	"mgmt/etmidr",
	"mgmt/etmccer",
	"mgmt/devid",
	"mgmt/authstatus",
	"mgmt/rsz",
	"mgmt/rdp",
	"mgmt/buf_size",
	"buffer_size",
	"buf_modes_available",
	"align",
	"flag",
	"ts_source",
};

static const char *const system_files[] = {
	"sys/firmware/devicetree/base/model",
	"sys/class/dmi/id/product_name",
	"sys/devices/system/cpu/online",
	"sys/devices/system/cpu/cpuidle/current_driver",
	"sys/module/coresight_etm4x/parameters/pm_save_enable",
	"proc/sys/kernel/perf_event_paranoid",
};

static void put_attribute(struct json *json, const struct sysfs_dir *dir, const char *name)
{
	char value[SYSFS_VALUE_SIZE];

	if (sysfs_read(dir, name, value, NULL) == 0)
		json_pair(json, name, value);
}

static void put_folder(struct json *json, const struct sysfs_dir *dir, const char *folder)
{
	CLEANUP(closedir) DIR *listing = sysfs_list(dir, folder);
	const char *name;

	while (listing && (name = sysfs_next(listing)))
		put_attribute(json, &(struct sysfs_dir){ dirfd(listing), "." }, name);
}

void machine_report_device(struct json *json, const struct device *device)
{
	json_text(json, "name", device->name);
	json_text(json, "kind", device_kind_name(device->kind));
	json_optional(json, "address", device->address != ADDRESS_UNKNOWN, device->address);
	json_optional(json, "cpu", device->cpu >= 0, device->cpu);
	json_array(json, "outputs");
	array_for_each(output, &device->outputs)
		json_text(json, NULL, (*output)->name);
	json_end(json);
}

static void put_device(struct json *json, const struct device *device)
{
	char core[PATH_MAX];

	snprintf(core, sizeof(core), "sys/devices/system/cpu/cpu%d/regs/identification",
		 device->cpu);
	json_object(json, NULL);
	machine_report_device(json, device);
	json_object(json, "registers");
	if (device_is_trace_unit(device)) {
		put_folder(json, &device->dir, "trcidr");
		put_attribute(json, &(struct sysfs_dir){ device->dir.root, core }, "midr_el1");
	}
	for (size_t i = 0; i < COUNT_OF(device_attributes); i++)
		put_attribute(json, &device->dir, device_attributes[i]);
	json_end(json);
	json_end(json);
}

static void put_kernel(struct json *json, int root)
{
	const struct sysfs_dir top = { root, "." };
	struct utsname system = { 0 };
	struct kernel kernel;

	uname(&system);
	kernel_read(root, &kernel);
	json_object(json, "kernel");
	json_lines(json, 4);
	json_text(json, "release", system.release);
	json_text(json, "version", system.version);
	json_text(json, "machine", system.machine);
	json_number(json, "page_size", getpagesize());
	json_number(json, "free_memory", kernel.free_memory);
	json_number(json, "contiguous_memory", kernel.contiguous_memory);
	for (size_t i = 0; i < COUNT_OF(system_files); i++)
		put_attribute(json, &top, system_files[i]);
	json_object(json, "perf_format");
	put_folder(json, &top, PMU_DIRECTORY "/format");
	json_end(json);
	json_end(json);
}

void machine_report_write(struct writer *out, const struct topology *topology)
{
	cleanup_close int root = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct json json = { .out = out };

	json_object(&json, NULL);
	json_lines(&json, 2);
	json_text(&json, "cstrace", PACKAGE_VERSION);
	put_kernel(&json, root);
	json_array(&json, "devices");
	json_lines(&json, 4);
	for (size_t i = 0; topology && i < topology->devices.count; i++)
		put_device(&json, topology->devices.items[i]);
	json_end(&json);
	json_end(&json);
}
