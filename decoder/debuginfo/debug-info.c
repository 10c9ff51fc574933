/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/debuginfo/debug-info.h"

#include <dwarf.h>
#include <fcntl.h>
#include <gelf.h>

#include "common/util/elf-section.h"
#include "common/util/file.h"
#include "decoder/debuginfo/module-dwarf.h"

#define NESTING_LIMIT 1024
/* ELFCOMPRESS_ZSTD, which older headers lack. */
#define COMPRESSION_ZSTD 2

static const char *die_string(Dwarf_Die *die, unsigned int name)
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

bool debug_unit_keeps(const struct debug_unit *unit, uint64_t low, uint64_t high)
{
	return low < high && (low || high == unit->end_from_zero);
}

/* Gives the count added. */
static size_t add_spans(const struct debug_unit *unit, span_table *spans, Dwarf_Die *die,
			uint32_t value)
{
	size_t before = spans->count;
	Dwarf_Addr base, low, high;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;) {
		/* A function, or an inlined call, need not fill the piece that it starts. */
		bool is_part = spans == &unit->spans && low < high && high < unit->end_from_zero;

		if ((is_part || debug_unit_keeps(unit, low, high)) &&
		    !array_append(spans, (struct address_span){ low, high, value, NO_SPAN }))
			break;
	}
	return spans->count - before;
}

/* The least end, of @least or more, among the ranges of @die that start at 0; or 0. */
static uint64_t end_from_zero(Dwarf_Die *die, uint64_t least)
{
	Dwarf_Addr base, low, high, best = 0;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;)
		if (!low && high >= least && (!best || high < best))
			best = high;
	return best;
}

/* DWARF has the name of the original for a clone such as NAME.isra.0. */
static bool is_symbol_at(const struct cst_image *image, uint64_t offset, const char *name)
{
	struct cst_symbol symbol;

	for (size_t i = 0; cst_image_list_symbol(image, i, &symbol) && symbol.offset <= offset; i++)
		if (symbol.offset == offset && strcspn(symbol.name, ".") == strlen(name) &&
		    strncmp(symbol.name, name, strlen(name)) == 0)
			return true;
	return false;
}

/* The search for the one function, of all that DWARF places at 0, that is really there. */
struct zero_search {
	const struct cst_image *image;
	uint64_t offset;
	bool has_candidates;
	Dwarf_Die found;
};

static int try_function(Dwarf_Die *die, void *context)
{
	struct zero_search *search = context;

	if (!end_from_zero(die, 1))
		return DWARF_CB_OK;
	search->has_candidates = true;
	if (!is_symbol_at(search->image, search->offset, die_function_name(die) ?: ""))
		return DWARF_CB_OK;
	search->found = *die;
	return DWARF_CB_ABORT;
}

/* Firmware can have code at 0. Its symbol tells it from what was dropped; assembly may have none.
 */
static void find_code_at_zero(const struct cst_image *image, struct debug_unit *unit)
{
	struct zero_search search = { .image = image };
	struct cst_symbol symbol;

	if (!end_from_zero(&unit->die, 1) || !cst_image_offset_of(image, 0, &search.offset) ||
	    !cst_image_symbol(image, search.offset, &symbol))
		return;
	dwarf_getfuncs(&unit->contents, try_function, &search, 0);
	if (search.found.addr) {
		unit->function_at_zero = search.found.addr;
		unit->end_from_zero = end_from_zero(&unit->die, end_from_zero(&search.found, 1));
	} else if (!search.has_candidates) {
		unit->end_from_zero = end_from_zero(&unit->die, 1);
	}
}

static const char *name_of_split_part(Dwarf_Die *skeleton)
{
	return die_string(skeleton, DW_AT_dwo_name)
		       ?: die_string(skeleton, DW_AT_GNU_dwo_name) ?: "a .dwo file";
}

static void index_units(struct debug_info *info, const struct cst_image *image)
{
	struct debug_unit unit = { 0 }, *added;
	Dwarf_CU *at = NULL;
	uint8_t type;

	while (dwarf_get_units(info->dwarf, at, &at, NULL, &type, &unit.die, &unit.contents) == 0) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		if (type == DW_UT_skeleton && !unit.contents.addr)
			info->missing_part = info->missing_part ?: name_of_split_part(&unit.die);
		if (!unit.contents.addr)
			unit.contents = unit.die;
		unit.directory = die_string(&unit.die, DW_AT_comp_dir);
		if (!array_append(&info->units, unit))
			break;
		added = &info->units.items[info->units.count - 1];
		find_code_at_zero(image, added);
		add_spans(added, &info->spans, &unit.die, info->units.count - 1);
	}
	spans_index(&info->spans);
}

static Dwarf *begin_dwarf(struct debug_info *info, const struct cst_image *image)
{
	GElf_Ehdr header;

	info->module = elf_begin(info->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	if (gelf_getehdr(info->module, &header) && header.e_type == ET_REL)
		return module_dwarf_relocate(info->module, image)
			       ? dwarf_begin_elf(info->module, DWARF_C_READ, NULL)
			       : NULL;
	elf_end(TAKE(info->module));
	return dwarf_begin(info->fd, DWARF_C_READ);
}

struct debug_info *debug_info_open(const struct cst_image *image)
{
	const char *path = cst_image_debug_file(image);
	struct debug_info *info = path ? calloc(1, sizeof(*info)) : NULL;
	uint64_t size;

	if (!info)
		return NULL;
	info->fd = file_open_regular(AT_FDCWD, path, &size, NULL);
	info->dwarf = info->fd < 0 ? NULL : begin_dwarf(info, image);
	if (!info->dwarf) {
		debug_info_free(info);
		return NULL;
	}
	index_units(info, image);
	return info;
}

bool debug_info_is_zstd(const struct cst_image *image)
{
	const char *path = cst_image_debug_file(image);
	cleanup_close int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Shdr header;
	GElf_Chdr packing;
	bool is_zstd = gelf_getchdr(elf_section_named(elf, ".debug_info", &header), &packing) &&
		       packing.ch_type == COMPRESSION_ZSTD;

	elf_end(elf);
	return is_zstd;
}

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	array_for_each(unit, &info->units) {
		array_free(&unit->scopes);
		array_free(&unit->spans);
		array_free(&unit->rows);
	}
	array_free(&info->units);
	array_free(&info->spans);
	dwarf_end(info->dwarf);
	elf_end(info->module);
	if (info->fd >= 0)
		close(info->fd);
	free(info);
}

struct debug_unit *debug_info_unit(const struct debug_info *info, uint64_t address)
{
	uint32_t index = spans_find(&info->spans, address);

	return index == NO_SPAN ? NULL : &info->units.items[index];
}

/* What was inlined into a dropped function counts from 0 too, and so can seem to lie anywhere. */
static bool is_kept_scope(const struct debug_unit *unit, Dwarf_Die *die, uint32_t caller)
{
	if (dwarf_tag(die) == DW_TAG_inlined_subroutine)
		return caller != NO_SPAN;
	return dwarf_tag(die) == DW_TAG_subprogram &&
	       (!unit->end_from_zero || die->addr == unit->function_at_zero ||
		!end_from_zero(die, 1));
}

static void index_scopes(struct debug_unit *unit, Dwarf_Die *parent, uint32_t caller,
			 unsigned int depth)
{
	Dwarf_Die die;

	if (depth > NESTING_LIMIT || dwarf_child(parent, &die) != 0)
		return;
	do {
		bool is_function = dwarf_tag(&die) == DW_TAG_subprogram;
		uint32_t outer = is_function ? NO_SPAN : caller, inner = outer;

		if (is_kept_scope(unit, &die, caller) && array_reserve(&unit->scopes, 1) &&
		    add_spans(unit, &unit->spans, &die, unit->scopes.count)) {
			inner = unit->scopes.count++;
			unit->scopes.items[inner] = (struct debug_scope){ die, outer };
		}
		index_scopes(unit, &die, inner, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

void debug_unit_index_scopes(struct debug_unit *unit)
{
	if (!unit->has_scopes) {
		index_scopes(unit, &unit->contents, NO_SPAN, 0);
		spans_index(&unit->spans);
		unit->has_scopes = true;
	}
}

uint32_t debug_unit_scope(struct debug_unit *unit, uint64_t address)
{
	debug_unit_index_scopes(unit);
	return spans_find(&unit->spans, address);
}
