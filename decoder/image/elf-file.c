/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/elf-file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/util/elf-section.h"
#include "common/util/file.h"

static int read_segments(struct elf_file *file, struct cst_error **error)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		struct cst_segment segment = { header.p_vaddr, header.p_offset, 0,
					       header.p_flags & PF_X };

		file->has_interpreter |= header.p_type == PT_INTERP;
		if (header.p_type != PT_LOAD || header.p_offset >= file->size)
			continue;
		segment.size = MIN(header.p_filesz, file->size - header.p_offset);
		if (segment.size && !array_append(&file->segments, segment))
			return error_no_memory(error);
	}
	return 0;
}

/* libelf may copy each section, so those that overlap could take memory without bound. */
static bool sections_fit(const struct elf_file *file)
{
	Elf_Scn *section = NULL;
	uint64_t total = 0;
	GElf_Shdr header;

	while ((section = elf_nextscn(file->elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    header.sh_size <= file->size)
			total += header.sh_size;
	return total <= 2 * file->size;
}

static int read_headers(struct elf_file *file, int fd, struct cst_error **error)
{
	elf_version(EV_CURRENT);
	file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!gelf_getehdr(file->elf, &file->header) || elf_cntl(file->elf, ELF_C_FDDONE) < 0 ||
	    !sections_fit(file)) {
		elf_end(TAKE(file->elf));
		return 0;
	}
	file->build_id = build_id_from_elf(file->elf);
	return read_segments(file, error);
}

static int load(struct elf_file *file, int fd, struct cst_error **error)
{
	struct stat status;
	void *bytes;

	if (fstat(fd, &status) < 0)
		return error_from_errno(error, errno, "cannot read %s", file->path);
	file->size = status.st_size;
	if (file->size == 0)
		return error_set(error, CST_ERROR_BAD_INPUT, "%s is empty", file->path);
	if (file->size > PTRDIFF_MAX)
		return error_set(error, CST_ERROR_LIMIT, "%s is too large for a 32-bit cstrace",
				 file->path);
	bytes = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return error_from_errno(error, errno, "cannot map %s", file->path);
	file->bytes = bytes;
	if (file->size < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return 0;
	return read_headers(file, fd, error);
}

struct elf_file *elf_file_adopt(const char *path, int fd, struct cst_error **error)
{
	CLEANUP(elf_file_free) struct elf_file *file = calloc(1, sizeof(*file));

	if (file)
		file->path = strdup(path);
	if (!file || !file->path) {
		error_no_memory(error);
		return NULL;
	}
	return load(file, fd, error) < 0 ? NULL : TAKE(file);
}

struct elf_file *elf_file_open(const char *path, struct cst_error **error)
{
	cleanup_close int fd = file_open_regular(AT_FDCWD, path, NULL, error);

	return fd < 0 ? NULL : elf_file_adopt(path, fd, error);
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	if (file->bytes)
		munmap((void *)file->bytes, file->size);
	array_free(&file->segments);
	array_free(&file->sections);
	array_free(&file->patch_sites);
	free(file->path);
	free(file);
}

bool elf_file_is_arm(const struct elf_file *file)
{
	return file->header.e_machine == EM_AARCH64 || file->header.e_machine == EM_ARM;
}

bool elf_file_is_debug_only(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file_section(file, ".text", &header) && header.sh_type == SHT_NOBITS;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	return elf_section_named(file->elf, name, header);
}

Elf_Scn *elf_file_section_of_type(const struct elf_file *file, uint32_t type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(file->elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type == type)
			break;
	return section;
}

struct span elf_file_contents(const struct elf_file *file, const GElf_Shdr *header)
{
	return span_first(span_from((struct span){ file->bytes, file->size }, header->sh_offset),
			  header->sh_size);
}

const struct cst_segment *elf_file_placed_section(const struct elf_file *file, size_t index)
{
	return index < file->sections.count && file->sections.items[index].size
		       ? &file->sections.items[index]
		       : NULL;
}

const struct cst_segment *elf_file_segment_at(const struct elf_file *file, uint64_t address)
{
	const struct cst_segment *segments = file->segments.items;

	for (size_t i = 0; i < file->segments.count; i++)
		if (address - segments[i].address < segments[i].size)
			return &segments[i];
	return NULL;
}
