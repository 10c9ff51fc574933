/* SPDX-License-Identifier: Apache-2.0 */
/* A file of code on this host, mapped whole. It need not be ELF. */
#pragma once

#include <gelf.h>

#include "common/util/span.h"
#include "decoder/image/build-id.h"
#include "decoder/image/image.h"

struct elf_file {
	char *path;
	const uint8_t *bytes;
	uint64_t size;
	Elf *elf; /* NULL if it is not ELF; for one thread at a time */
	GElf_Ehdr header;
	struct build_id build_id;
	bool has_interpreter;
	ARRAY(struct cst_segment) segments;
	ARRAY(struct cst_segment) sections; /* of a loaded module, by index; empty unless code */
	ARRAY(uint64_t) patch_sites; /* offsets; see patch-sites.h */
};

struct elf_file *elf_file_open(const char *path, struct cst_error **error);
/* The same for an open file, which stays the caller's. @path is only its name. */
struct elf_file *elf_file_adopt(const char *path, int fd, struct cst_error **error);
void elf_file_free(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file *, elf_file_free)

bool elf_file_is_arm(const struct elf_file *file);
/* What `objcopy --only-keep-debug` writes: the headers and symbols of code, without its bytes. */
bool elf_file_is_debug_only(const struct elf_file *file);
/* These give NULL if there is no such section. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
Elf_Scn *elf_file_section_of_type(const struct elf_file *file, uint32_t type, GElf_Shdr *header);
/* As much of a section as the file holds. */
struct span elf_file_contents(const struct elf_file *file, const GElf_Shdr *header);
/* Where a section of a loaded module went, or NULL. */
const struct cst_segment *elf_file_placed_section(const struct elf_file *file, size_t index);
/* The segment that holds a link address, or NULL. */
const struct cst_segment *elf_file_segment_at(const struct elf_file *file, uint64_t address);
