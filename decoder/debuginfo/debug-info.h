/* SPDX-License-Identifier: Apache-2.0 */
/*
 * An image's DWARF, indexed by address. libdw's own lookups need .debug_aranges, which clang
 * leaves out, and walk a whole unit for each address.
 */
#pragma once

#include <elfutils/libdw.h>

#include <cstrace/image.h>

#include "decoder/debuginfo/spans.h"

/* A function, or one inlined copy of a function. */
struct debug_scope {
	Dwarf_Die die;
	uint32_t caller; /* the scope into which it was inlined, or NO_SPAN */
};

struct line_row {
	uint64_t address, size; /* a link address; the size is 0 where the next row has the same */
	uint32_t file; /* for dwarf_filesrc() */
	uint32_t line, discriminator;
	bool starts_statement;
};

typedef ARRAY(struct line_row) line_rows;

struct debug_unit {
	Dwarf_Die die; /* has the line table */
	Dwarf_Die contents; /* has the functions: the same, or one in a .dwo file */
	const char *directory; /* or NULL */
	uint64_t end_from_zero; /* of its real code at address 0, or 0 if it has none */
	const void *function_at_zero; /* the addr of that code's Dwarf_Die, or NULL */
	bool has_scopes, has_rows;
	ARRAY(struct debug_scope) scopes;
	span_table spans;
	line_rows rows; /* in order of address */
};

struct debug_info {
	Dwarf *dwarf;
	Elf *module; /* a kernel module that was relocated for @dwarf, or NULL */
	int fd;
	const char *missing_part; /* the first .dwo file that was not found, or NULL */
	ARRAY(struct debug_unit) units;
	span_table spans;
};

/* NULL if the image has no DWARF that can be used. */
struct debug_info *debug_info_open(const struct cst_image *image);
void debug_info_free(struct debug_info *info);
/* Whether the image's DWARF is compressed with zstd. */
bool debug_info_is_zstd(const struct cst_image *image);

/* Fills the unit's scopes, if that is still to do. */
void debug_unit_index_scopes(struct debug_unit *unit);
/* Whether a whole piece of the unit's code is in the image: linkers move what they drop to 0. */
bool debug_unit_keeps(const struct debug_unit *unit, uint64_t low, uint64_t high);

/* These take link addresses. */
struct debug_unit *debug_info_unit(const struct debug_info *info, uint64_t address);
/* The index of the innermost of the unit's scopes, or NO_SPAN. */
uint32_t debug_unit_scope(struct debug_unit *unit, uint64_t address);

/* 0 where neither @die nor what it is a copy of has the attribute. */
uint64_t die_number(Dwarf_Die *die, unsigned int name);
/* The linkage name where there is one, or NULL. */
const char *die_function_name(Dwarf_Die *die);
