/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/code-checksum.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdbool.h>
#include <zlib.h>

#include "common/util/file.h"

/* A file can list the same bytes any number of times. */
enum { MAX_SEGMENTS = 16 };

static bool add_bytes(int fd, uint64_t start, uint64_t end, uint32_t *sum)
{
	uint8_t bytes[32 << 10];

	for (uint64_t at = start; at < end; at += sizeof(bytes)) {
		size_t size = MIN(end - at, sizeof(bytes));

		if (file_read_at(fd, "code", bytes, size, at, NULL) < 0)
			return false;
		*sum = crc32(*sum, bytes, size);
	}
	return true;
}

uint32_t code_checksum(Elf *elf, int fd)
{
	GElf_Phdr segment;
	uint32_t sum = 0;

	if (elf_kind(elf) != ELF_K_ELF)
		return 0;
	for (int i = 0, count = 0; count < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		count++;
		if (!add_bytes(fd, MAX(segment.p_offset, sizeof(Elf64_Ehdr)),
			       segment.p_offset + segment.p_filesz, &sum))
			return 0;
	}
	return sum ?: 1;
}

uint32_t code_checksum_of_file(const char *path)
{
	cleanup_close int fd = file_open_regular(AT_FDCWD, path, NULL, NULL);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	uint32_t sum = code_checksum(elf, fd);

	elf_end(elf);
	return sum;
}
