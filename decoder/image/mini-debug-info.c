/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/mini-debug-info.h"

#ifdef HAVE_ANALYSIS
#include <lzma.h>
#include <sys/mman.h>

#include "common/util/file.h"

enum { MAX_UNPACKED_SIZE = 256 << 20, MAX_DICTIONARY_SIZE = 128 << 20 };

static bool unpack(struct span packed, int fd)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret state = lzma_stream_decoder(&stream, MAX_DICTIONARY_SIZE, 0);
	uint8_t bytes[16 << 10];

	stream.next_in = packed.bytes;
	stream.avail_in = packed.size;
	while (state == LZMA_OK && stream.total_out < MAX_UNPACKED_SIZE) {
		stream.next_out = bytes;
		stream.avail_out = sizeof(bytes);
		state = lzma_code(&stream, LZMA_FINISH);
		if (file_write_all(fd, "symbols", bytes, sizeof(bytes) - stream.avail_out, NULL) <
		    0)
			state = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return state == LZMA_STREAM_END;
}

struct elf_file *mini_debug_info_open(const struct elf_file *file)
{
	cleanup_close int fd = -1;
	GElf_Shdr header;

	if (!elf_file_section(file, ".gnu_debugdata", &header) ||
	    (fd = memfd_create("symbols", MFD_CLOEXEC)) < 0 ||
	    !unpack(elf_file_contents(file, &header), fd))
		return NULL;
	return elf_file_adopt(file->path, fd, NULL);
}
#else
struct elf_file *mini_debug_info_open(UNUSED const struct elf_file *file)
{
	return NULL;
}
#endif
