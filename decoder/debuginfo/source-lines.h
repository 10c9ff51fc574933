/* SPDX-License-Identifier: Apache-2.0 */
/* The inside of a struct cst_lines. */
#pragma once

#include <cstrace/source.h>

#include "common/util/error.h"
#include "common/util/hash-map.h"
#include "decoder/debuginfo/debug-info.h"

struct cst_lines {
	struct hash_map images; /* to a debug_info, or to NULL */
	struct hash_map paths; /* by the hash of each, so that equal paths are one string */
	struct hash_map joined; /* to one of those, by the addresses of libdw's two strings */
	bool were_found, has_met_zstd;
	char *missing_part; /* says which .dwo file was not found, or NULL */
	/* What is lent to the caller. */
	ARRAY(struct cst_line) frames;
	ARRAY(struct cst_line_row) rows;
	ARRAY(struct cst_scope) scopes;
	struct cst_compile_unit unit;
};

/* NULL if the image has no DWARF. */
struct debug_info *source_lines_info(struct cst_lines *lines, const struct cst_image *image);
/* Joins a file name from DWARF to @directory, without "." or "..". NULL when memory runs out. */
const char *source_lines_path(struct cst_lines *lines, const char *directory, const char *file);
/* The path of file @index in the table of @root, which @unit uses; or NULL. */
const char *source_lines_unit_file(struct cst_lines *lines, const struct debug_unit *unit,
				   Dwarf_Die *root, uint64_t index);
/* Where the call stands that @inlined replaced, without the function. */
struct cst_line source_lines_call_site(struct cst_lines *lines, struct debug_unit *unit,
				       Dwarf_Die *inlined);
