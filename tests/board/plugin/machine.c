/* SPDX-License-Identifier: Apache-2.0 */
#include "machine.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define RAM_BASE 0x40000000ull
#define RESERVED_BASE 0x7c000000ull
#define RESERVED_SIZE 0x1010000

struct machine machine;
static uint8_t *ram;
static uint64_t ram_size;

void machine_fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("board: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	_exit(1);
}

void *machine_allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		machine_fail("out of memory");
	return memory;
}

void *machine_allocate_saved(const char *name, size_t size)
{
	struct qemu_region *region = machine_allocate(sizeof(*region));

	memory_region_init_ram(region, NULL, name, size, &error_fatal);
	return memory_region_get_ram_ptr(region);
}

void *machine_memory(uint64_t address, uint64_t size)
{
	if (address - RAM_BASE > ram_size - size)
		machine_fail("a device uses address %#lx, which is not RAM", address);
	return ram + (address - RAM_BASE);
}

void machine_keep_memory(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || ftruncate(fd, RESERVED_SIZE) < 0 ||
	    mmap(machine_memory(RESERVED_BASE, RESERVED_SIZE), RESERVED_SIZE,
		 PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED)
		machine_fail("cannot keep memory in %s: %m", path);
	close(fd);
}

void machine_map(uint64_t address, uint64_t size, const struct qemu_region_methods *methods,
		 void *data)
{
	struct qemu_region *region = machine_allocate(sizeof(*region));

	memory_region_init_io(region, NULL, methods, data, "board", size);
	memory_region_add_subregion_overlap(get_system_memory(), address, region, 1);
}

static enum device_kind kind_named(const char *name)
{
	static const char *const names[DEVICE_KINDS] = {
		[ETM_A53] = "etm-a53",
		[ETM_A57] = "etm-a57",
		[ETE] = "ete",
		[FUNNEL] = "funnel",
		[REPLICATOR] = "replicator",
		[STATIC_REPLICATOR] = "static-replicator",
		[ETF] = "etf",
		[ETR] = "etr",
		[ETB] = "etb",
		[TPIU] = "tpiu",
		[STM] = "stm",
		[CTI] = "cti",
	};

	for (enum device_kind kind = 0; kind < DEVICE_KINDS; kind++)
		if (!strcmp(name, names[kind]))
			return kind;
	machine_fail("there is no model of a device of kind %s", name);
}

/* "cpu MIDR LOSES-STATE" */
static bool add_cpu(const char *line)
{
	struct cpu *cpu = &machine.cpus[machine.cpu_count];
	int loses_state;

	if (machine.cpu_count == MAX_CPUS ||
	    sscanf(line, "cpu %x %d", &cpu->midr, &loses_state) != 2)
		return false;
	cpu->loses_state = loses_state;
	cpu->qemu = qemu_get_cpu(machine.cpu_count);
	if (!cpu->qemu || cpu->qemu->index != (int)machine.cpu_count++)
		machine_fail("this QEMU's CPUs are not laid out as in qemu-layout.h");
	return true;
}

/* "KIND ADDRESS CPU", then "DEVICE:PORT" for each output. Devices count from 0; -1 is none. */
static bool add_device(const char *line)
{
	struct device *device = &machine.devices[machine.device_count];
	int targets[2];
	char kind[32];

	if (machine.device_count == MAX_DEVICES ||
	    sscanf(line, "%31s %lx %u %d:%u %d:%u", kind, &device->address, &device->cpu,
		   &targets[0], &device->outputs[0].port, &targets[1],
		   &device->outputs[1].port) != 7)
		return false;
	machine.device_count++;
	device->kind = kind_named(kind);
	for (unsigned i = 0; i < 2; i++)
		device->outputs[i].device = targets[i] < 0 ? NULL : &machine.devices[targets[i]];
	if (device->kind <= ETE)
		machine.cpus[device->cpu].unit = device;
	machine.has_ete |= device->kind == ETE;
	return true;
}

void machine_open(const char *path)
{
	void *region = object_resolve_path("/objects/ram/ram[0]", NULL);
	FILE *file = fopen(path, "re");
	char line[128];

	if (!region)
		machine_fail("cannot find the guest's RAM");
	ram = memory_region_get_ram_ptr(region);
	ram_size = memory_region_size(region);
	if (!file)
		machine_fail("cannot open %s: %m", path);
	while (fgets(line, sizeof(line), file))
		if (!add_cpu(line) && !add_device(line))
			machine_fail("%s has a line that cannot be used: %s", path, line);
	fclose(file);
}
