/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/debug-info.h"

#include <dwarf.h>
#include <fcntl.h>
#include <gelf.h>

#include "common/file.h"
#include "decoder/image/image.h"

#define NESTING_LIMIT 1024

const char *die_string(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

uint64_t die_number(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? 0 : number;
}

const char *die_function_name(Dwarf_Die *die)
{
	return die_string(die, DW_AT_linkage_name)
		       ?: die_string(die, DW_AT_MIPS_linkage_name) ?: die_string(die, DW_AT_name);
}

/* Gives the count added. */
static size_t add_spans(const struct debug_info *info, span_table *spans, Dwarf_Die *die,
			uint32_t value)
{
	size_t before = spans->count;
	Dwarf_Addr base, low, high;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;) {
		/* The linker moves the code that it discards to address 0. */
		if (low >= high || (low == 0 && !info->has_code_at_zero))
			continue;
		if (!array_append(spans, (struct span){ low, high, value, NO_SPAN }))
			break;
	}
	return spans->count - before;
}

static void index_units(struct debug_info *info)
{
	struct debug_unit unit = { 0 };
	Dwarf_CU *at = NULL;
	uint8_t type;

	while (dwarf_get_units(info->dwarf, at, &at, NULL, &type, &unit.die, &unit.contents) == 0) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		if (!unit.contents.addr)
			unit.contents = unit.die;
		unit.directory = die_string(&unit.die, DW_AT_comp_dir);
		if (!array_append(&info->units, unit))
			break;
		add_spans(info, &info->spans, &unit.die, info->units.count - 1);
	}
	spans_index(&info->spans);
}

/* The addresses in a kernel module's DWARF mean nothing until it is relocated. */
static bool is_linked(Dwarf *dwarf)
{
	GElf_Ehdr header;

	return gelf_getehdr(dwarf_getelf(dwarf), &header) && header.e_type != ET_REL;
}

struct debug_info *debug_info_open(const struct cst_image *image)
{
	const char *path = image_debug_file(image);
	struct debug_info *info = path ? calloc(1, sizeof(*info)) : NULL;
	struct cst_symbol symbol;
	uint64_t size, offset;

	if (!info)
		return NULL;
	info->fd = file_open_regular(AT_FDCWD, path, &size, NULL);
	info->dwarf = info->fd < 0 ? NULL : dwarf_begin(info->fd, DWARF_C_READ);
	if (!info->dwarf || !is_linked(info->dwarf)) {
		debug_info_free(info);
		return NULL;
	}
	info->has_code_at_zero =
		image_offset_of(image, 0, &offset) && cst_image_symbol(image, offset, &symbol);
	index_units(info);
	return info;
}

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	array_for_each(unit, &info->units) {
		array_free(&unit->scopes);
		array_free(&unit->spans);
	}
	array_free(&info->units);
	array_free(&info->spans);
	dwarf_end(info->dwarf);
	if (info->fd >= 0)
		close(info->fd);
	free(info);
}

struct debug_unit *debug_info_unit(const struct debug_info *info, uint64_t address)
{
	uint32_t index = spans_find(&info->spans, address);

	return index == NO_SPAN ? NULL : &info->units.items[index];
}

static void index_scopes(const struct debug_info *info, struct debug_unit *unit, Dwarf_Die *parent,
			 uint32_t caller, unsigned int depth)
{
	Dwarf_Die die;

	if (depth > NESTING_LIMIT || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		bool is_inlined = tag == DW_TAG_inlined_subroutine;
		uint32_t inner = caller;

		if ((is_inlined || tag == DW_TAG_subprogram) && array_reserve(&unit->scopes, 1) &&
		    add_spans(info, &unit->spans, &die, unit->scopes.count)) {
			inner = unit->scopes.count++;
			unit->scopes.items[inner] =
				(struct debug_scope){ die, is_inlined ? caller : NO_SPAN };
		}
		index_scopes(info, unit, &die, inner, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

void debug_info_index_scopes(const struct debug_info *info, struct debug_unit *unit)
{
	if (!unit->has_scopes) {
		index_scopes(info, unit, &unit->contents, NO_SPAN, 0);
		spans_index(&unit->spans);
		unit->has_scopes = true;
	}
}

uint32_t debug_info_scope(const struct debug_info *info, struct debug_unit *unit, uint64_t address)
{
	debug_info_index_scopes(info, unit);
	return spans_find(&unit->spans, address);
}
