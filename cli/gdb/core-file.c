/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/gdb/core-file.h"

#include <fcntl.h>

#include "common/util/bytes.h"
#include "common/util/file.h"

/* Where things lie in the kernel's struct elf_prstatus, and how large its register sets are. */
static const struct note_layout {
	size_t tid, registers, pc, end;
	uint32_t floating_type;
	size_t floating_size;
} layouts[] = {
	[false] = { 24, 72, 72 + 15 * 4, 72 + 18 * 4, NT_ARM_VFP, 32 * 8 + 4 },
	[true] = { 32, 112, 112 + 32 * 8, 112 + 34 * 8, NT_FPREGSET, 32 * 16 + 8 },
};

static bool read_note(struct core_file *core, const GElf_Nhdr *note, const uint8_t *bytes)
{
	const struct note_layout *layout = &layouts[core->is_64bit];

	if (note->n_type == layout->floating_type && note->n_descsz >= layout->floating_size &&
	    core->threads.count)
		core->threads.items[core->threads.count - 1].floating = bytes;
	if (note->n_type != NT_PRSTATUS || note->n_descsz < layout->end)
		return true;
	return array_append(&core->threads,
			    (struct core_thread){ load_le32(bytes + layout->tid),
						  core->is_64bit ? load_le64(bytes + layout->pc)
								 : load_le32(bytes + layout->pc),
						  .general = bytes + layout->registers });
}

static bool read_notes(struct core_file *core, const GElf_Phdr *header)
{
	Elf_Data *data = elf_getdata_rawchunk(core->elf, (int64_t)header->p_offset,
					      header->p_filesz, ELF_T_NHDR);
	size_t at = 0, name, content;
	GElf_Nhdr note;

	while (data && (at = gelf_getnote(data, at, &note, &name, &content)))
		if (!read_note(core, &note, (const uint8_t *)data->d_buf + content))
			return false;
	return true;
}

/* A core that a size limit has cut short still has its start. */
static bool read_segments(struct core_file *core)
{
	size_t size;
	const uint8_t *bytes = (const uint8_t *)elf_rawfile(core->elf, &size);
	GElf_Phdr header;

	for (int i = 0; bytes && gelf_getphdr(core->elf, i, &header); i++) {
		if (header.p_type == PT_NOTE && !read_notes(core, &header))
			return false;
		if (header.p_type == PT_LOAD && header.p_filesz && header.p_offset < size &&
		    !array_append(
			    &core->segments,
			    (struct core_segment){ header.p_vaddr,
						   MIN(header.p_filesz, size - header.p_offset),
						   bytes + header.p_offset }))
			return false;
	}
	return true;
}

int core_file_open(struct core_file *core, const char *path, struct cst_error **error)
{
	uint64_t size;
	cleanup_close int fd = file_open_regular(AT_FDCWD, path, &size, error);
	GElf_Ehdr header;

	if (fd < 0)
		return -1;
	elf_version(EV_CURRENT);
	core->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (core->elf && gelf_getehdr(core->elf, &header) && header.e_type == ET_CORE &&
	    (header.e_machine == EM_AARCH64 || header.e_machine == EM_ARM)) {
		core->is_64bit = header.e_machine == EM_AARCH64;
		if (!read_segments(core))
			return error_no_memory(error);
	}
	if (core->threads.count)
		return 0;
	error_set(error, CST_ERROR_BAD_INPUT, "%s is not the core file of an Arm process", path);
	return error_hint(error,
			  "unpack it if it is compressed; 'coredumpctl dump -o FILE' does so");
}

void core_file_release(struct core_file *core)
{
	array_free(&core->threads);
	array_free(&core->segments);
	elf_end(core->elf);
}

const uint8_t *core_file_bytes(const struct core_file *core, uint64_t address, uint64_t *size)
{
	array_for_each(segment, &core->segments) {
		if (address - segment->address < segment->size) {
			*size = segment->size - (address - segment->address);
			return segment->bytes + (address - segment->address);
		}
	}
	return NULL;
}
