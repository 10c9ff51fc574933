/* SPDX-License-Identifier: Apache-2.0 */
/* `read-kernel START END` copies that stretch of the running kernel to standard output. */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void read_at(int fd, void *bytes, size_t size, off_t offset)
{
	if (pread(fd, bytes, size, offset) != (ssize_t)size)
		err(1, "/proc/kcore");
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "expected two hexadecimal addresses");
	uint64_t start = strtoull(argv[1], NULL, 16), size = strtoull(argv[2], NULL, 16) - start;
	int fd = open("/proc/kcore", O_RDONLY);
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	read_at(fd, &header, sizeof(header), 0);
	for (unsigned i = 0; i < header.e_phnum; i++) {
		read_at(fd, &segment, sizeof(segment), header.e_phoff + i * sizeof(segment));
		if (segment.p_type != PT_LOAD || start - segment.p_vaddr >= segment.p_memsz)
			continue;
		char *bytes = malloc(size);

		read_at(fd, bytes, size, segment.p_offset + (start - segment.p_vaddr));
		return fwrite(bytes, size, 1, stdout) != 1 || fflush(stdout);
	}
	errx(1, "no segment holds %s", argv[1]);
}
