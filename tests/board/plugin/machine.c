/* SPDX-License-Identifier: Apache-2.0 */
#include "machine.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static uint8_t *ram;
static uint64_t ram_size;
static uint32_t registers[DEVICE_COUNT][DEVICE_BYTES / 4];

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

void *machine_memory(uint64_t address, uint64_t size)
{
	return address - RAM_BASE <= ram_size - size ? ram + (address - RAM_BASE) : NULL;
}

static uint32_t *guest_view(enum device device, unsigned offset)
{
	return (uint32_t *)(ram + (REGISTERS_BASE - RAM_BASE) + device * DEVICE_STRIDE + offset);
}

void machine_open(const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		machine_fail("cannot open %s: %m", path);
	ram_size = status.st_size;
	if (RAM_BASE + ram_size < REGISTERS_BASE + DEVICE_COUNT * DEVICE_STRIDE)
		machine_fail("%s is too short to hold the registers", path);
	ram = mmap(NULL, ram_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ram == MAP_FAILED)
		machine_fail("cannot map %s: %m", path);
	close(fd);
	for (enum device device = 0; device < DEVICE_COUNT; device++)
		memcpy(registers[device], guest_view(device, 0), DEVICE_BYTES);
}

uint32_t register_get(enum device device, unsigned offset)
{
	return registers[device][offset / 4];
}

void register_set(enum device device, unsigned offset, uint32_t value)
{
	*guest_view(device, offset) = registers[device][offset / 4] = value;
}

uint32_t register_take_store(enum device device, unsigned offset)
{
	uint32_t stored = *guest_view(device, offset);

	*guest_view(device, offset) = register_get(device, offset);
	return stored;
}
