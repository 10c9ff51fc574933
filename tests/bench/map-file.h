/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* The bytes stay until the program ends. @size may be NULL. */
static inline const uint8_t *map_file(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	off_t length = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	void *bytes = length < 0 ? MAP_FAILED : mmap(NULL, length, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
	if (size)
		*size = length;
	return bytes;
}
