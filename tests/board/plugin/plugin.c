/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The QEMU plugin that acts as the board's CoreSight hardware and keeps its clock.
 *
 * Arguments: hardware=FILE, which machines/hardware.py writes, and optionally resumed=on, log=FILE,
 * probe=FILE, memory=FILE, overflow=on and timestamps=requested|frozen.
 */
#include <string.h>

#include "clock.h"
#include "cpus.h"
#include "devices.h"
#include "ete.h"
#include "etm.h"
#include "execution.h"
#include "host-link.h"
#include "tpiu.h"

#define EXPORT __attribute__((visibility("default")))

EXPORT int qemu_plugin_version = 1;
static const char *hardware, *memory;
static bool resumed;

static void add_hardware(struct qemu_notifier *notifier UNUSED, void *data UNUSED)
{
	machine_open(hardware);
	if (memory)
		machine_keep_memory(memory);
	clock_install();
	cpus_install();
	devices_install();
	if (machine.has_ete)
		ete_install();
	host_link_install(resumed);
}

static const char *argument(int argc, char **argv, const char *prefix)
{
	for (int i = 0; i < argc; i++)
		if (!strncmp(argv[i], prefix, strlen(prefix)))
			return strdup(argv[i] + strlen(prefix));
	return NULL;
}

EXPORT int qemu_plugin_install(uint64_t id, const void *info UNUSED, int argc, char **argv)
{
	static struct qemu_notifier machine_is_built = { .notify = add_hardware };

	hardware = argument(argc, argv, "hardware=");
	if (!hardware)
		machine_fail("the plugin needs hardware=FILE");
	memory = argument(argc, argv, "memory=");
	resumed = argument(argc, argv, "resumed=on");
	machine.overflows = argument(argc, argv, "overflow=on");
	if (argument(argc, argv, "timestamps=requested"))
		machine.timestamps = TIMESTAMPS_REQUESTED;
	if (argument(argc, argv, "timestamps=frozen"))
		machine.timestamps = TIMESTAMPS_FROZEN;
	etm_log_to(argument(argc, argv, "log="));
	tpiu_attach_probe(argument(argc, argv, "probe="));
	qemu_add_machine_init_done_notifier(&machine_is_built);
	qemu_plugin_register_vcpu_tb_trans_cb(id, execution_translate);
	return 0;
}
