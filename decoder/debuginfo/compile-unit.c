/* SPDX-License-Identifier: Apache-2.0 */
/* Lists all of a unit's lines and functions, as coverage needs. */
#include <dwarf.h>

#include "decoder/debuginfo/line-rows.h"
#include "decoder/debuginfo/source-lines.h"

struct unit_listing {
	struct cst_lines *lines;
	const struct cst_image *image;
	struct debug_info *info;
	struct debug_unit *unit;
};

/* Several units can describe the one copy of a function that the linker kept. */
static bool owns(const struct unit_listing *listing, uint64_t address)
{
	return debug_info_unit(listing->info, address) == listing->unit;
}

/* A function in several pieces lists the one with its entry first. */
static uint64_t entry_of(Dwarf_Die *die)
{
	Dwarf_Addr entry = 0, base, end;

	if (dwarf_entrypc(die, &entry) != 0)
		dwarf_ranges(die, 0, &base, &entry, &end);
	return entry;
}

/* dwarf_decl_file() aborts on split DWARF. A lambda has no heading, so its entry stands in. */
static struct cst_line heading_of(const struct unit_listing *listing, Dwarf_Die *die,
				  uint64_t entry)
{
	struct cst_line heading = { .line = die_number(die, DW_AT_decl_line) };
	Dwarf_Attribute file;
	Dwarf_Die root;

	if (heading.line && dwarf_attr_integrate(die, DW_AT_decl_file, &file) &&
	    dwarf_cu_die(file.cu, &root, NULL, NULL, NULL, NULL, NULL, NULL))
		heading.file = source_lines_unit_file(listing->lines, listing->unit, &root,
						      die_number(die, DW_AT_decl_file));
	else if (cst_image_offset_of(listing->image, entry, &entry))
		cst_lines_find(listing->lines, listing->image, entry, &heading);
	heading.function = die_function_name(die);
	return heading;
}

static bool add_scope(const struct unit_listing *listing, struct debug_scope *from)
{
	struct cst_scope scope = { entry_of(&from->die), .caller = from->caller };

	if (owns(listing, scope.entry))
		scope.heading = heading_of(listing, &from->die, scope.entry);
	if (scope.caller != CST_NO_SCOPE)
		scope.call_site = source_lines_call_site(listing->lines, listing->unit, &from->die);
	return array_append(&listing->lines->scopes, scope);
}

static bool add_row(const struct unit_listing *listing, const struct line_row *from)
{
	struct debug_unit *unit = listing->unit;

	return !owns(listing, from->address) ||
	       array_append(&listing->lines->rows,
			    (struct cst_line_row){ from->address, from->size,
						   source_lines_unit_file(listing->lines, unit,
									  &unit->die, from->file),
						   from->line,
						   debug_unit_scope(unit, from->address),
						   from->starts_statement });
}

static bool list_unit(const struct unit_listing *listing)
{
	line_rows rows = { 0 };
	bool has_memory;

	listing->lines->rows.count = listing->lines->scopes.count = 0;
	debug_unit_index_scopes(listing->unit);
	has_memory = line_rows_read(listing->info, listing->unit, &rows);
	array_for_each(row, &rows)
		has_memory = has_memory && add_row(listing, row);
	array_for_each(scope, &listing->unit->scopes)
		has_memory = has_memory && add_scope(listing, scope);
	array_free(&rows);
	return has_memory;
}

bool cst_lines_describe(struct cst_lines *lines, const struct cst_image *image)
{
	return source_lines_info(lines, image);
}

int cst_lines_unit(struct cst_lines *lines, const struct cst_image *image, size_t index,
		   const struct cst_compile_unit **unit, struct cst_error **error)
{
	struct debug_info *info = source_lines_info(lines, image);

	if (!info || index >= info->units.count)
		return 0;
	if (!list_unit(&(struct unit_listing){ lines, image, info, &info->units.items[index] }))
		return error_no_memory(error);
	lines->unit = (struct cst_compile_unit){ lines->rows.items, lines->scopes.items,
						 lines->rows.count, lines->scopes.count };
	*unit = &lines->unit;
	return 1;
}
