/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/coverage.h"

#ifdef HAVE_ANALYSIS
#include <dwarf.h>

#include "decoder/analysis/traced-ranges.h"
#include "decoder/debuginfo/code-map.h"
#include "decoder/debuginfo/line-rows.h"
#include "decoder/image/search.h"
#include "decoder/isa/isa.h"

enum { MERGE_REACH = 16 };

struct coverage_walk {
	struct coverage *coverage;
	const struct target_binary *target;
	const struct cst_image *described; /* the copy that has the DWARF */
	struct debug_info *info;
	struct code_map code;
	instruction_counts counts;
	struct traced_ranges traced;
	const uint8_t *bytes;
	uint64_t size;
	bool has_run, is_out_of_memory;

	struct debug_unit *unit;
	line_rows rows;
	ARRAY(uint64_t) loops; /* by scope: how often its own branches led back to its entry */
	unsigned int it_left; /* instructions that a T32 IT still makes conditional */
};

/* The instructions of one row of the line table. There may be none. */
struct row {
	struct point point;
	uint64_t address, offset, size;
	uint32_t scope;
};

/* A line has many rows close together, mostly with one count. Sorting them all would be slow. */
static bool merge_line(struct coverage *coverage, const struct point *line)
{
	size_t count = coverage->points.count;

	for (size_t back = 1; back <= MIN(count, (size_t)MERGE_REACH); back++) {
		struct point *other = &coverage->points.items[count - back];

		if (other->line == line->line && other->kind == POINT_LINE &&
		    other->file == line->file && other->copy == line->copy &&
		    other->runs == line->runs) {
			other->has_code |= line->has_code;
			other->starts_statement |= line->starts_statement;
			return true;
		}
	}
	return false;
}

static void add_point(struct coverage_walk *walk, struct point point)
{
	/* Compilers make up files such as <built-in>. */
	if (!point.file || !point.line || path_last_part(point.file)[0] == '<')
		return;
	walk->has_run |= point.has_code && point.runs;
	if (point.kind != POINT_LINE || !merge_line(walk->coverage, &point))
		walk->is_out_of_memory |= !array_append(&walk->coverage->points, point);
}

static const char *path_of(const struct coverage_walk *walk, Dwarf_Die *root, uint64_t index)
{
	return source_lines_unit_file(walk->coverage->lines, walk->unit, root, index);
}

static uint64_t copy_of(const struct coverage_walk *walk, uint32_t scope)
{
	return (uint64_t)(walk->unit - walk->info->units.items) << 32 | scope;
}

/* A function in several pieces lists the one with its entry first. */
static uint64_t entry_of(struct debug_scope *scope)
{
	Dwarf_Addr entry = 0, base, end;

	if (dwarf_entrypc(&scope->die, &entry) != 0)
		dwarf_ranges(&scope->die, 0, &base, &entry, &end);
	return entry;
}

static void note_loop(struct coverage_walk *walk, uint32_t index, uint64_t target, uint64_t count)
{
	for (; index != NO_SPAN; index = walk->unit->scopes.items[index].caller)
		if (entry_of(&walk->unit->scopes.items[index]) == target)
			walk->loops.items[index] += count;
}

static void add_branch(struct coverage_walk *walk, const struct row *row, uint64_t at,
		       struct instruction branch)
{
	struct instruction_count count = instruction_counts_at(&walk->counts, row->offset + at);
	struct point point = { row->point.file,	   row->point.line,
			       POINT_BRANCH,	   .address = row->address + at,
			       .runs = count.runs, .taken = count.taken };

	if (count.taken && !(branch.flags & (CST_RANGE_CALL | CST_RANGE_INDIRECT)))
		note_loop(walk, row->scope, point.address + branch.displacement, count.taken);
	if (((branch.flags & CST_RANGE_CONDITIONAL) || walk->it_left) &&
	    traced_ranges_holds(&walk->traced, count.offset))
		add_point(walk, point);
}

static void add_branches(struct coverage_walk *walk, const struct row *row)
{
	const uint8_t *code = walk->bytes + row->offset;

	for (uint64_t at = 0, end; at < row->size; at = end) {
		uint64_t end_address = row->address + row->size;
		enum cst_isa isa = code_map_at(&walk->code, row->address + at, &end_address);

		end = end_address - row->address;
		while (isa != CST_ISA_OTHER && at + 2 <= end &&
		       at + instruction_size(code + at, isa) <= end) {
			struct instruction next =
				instruction_classify(code + at, row->address + at, isa);

			if (next.class == CLASS_BRANCH)
				add_branch(walk, row, at, next);
			walk->it_left = next.it_length ?: walk->it_left - (walk->it_left > 0);
			at += next.size;
		}
	}
}

/* A row counts as its first instruction does: compilers let one run on into a later block. */
static void add_row(struct coverage_walk *walk, const struct line_row *found)
{
	struct row row = { .address = found->address, .size = found->size };

	/* Several units can describe the one copy of a function that the linker kept. */
	if (debug_info_unit(walk->info, row.address) != walk->unit ||
	    !image_offset_of(walk->target->image, row.address, &row.offset) ||
	    row.offset > walk->size || row.size > walk->size - row.offset)
		return;
	row.scope = debug_unit_scope(walk->unit, row.address);
	row.point = (struct point){
		.file = path_of(walk, &walk->unit->die, found->file),
		.line = found->line,
		.kind = POINT_LINE,
		.has_code = row.size,
		.starts_statement = found->starts_statement,
		.runs = instruction_counts_at(&walk->counts, row.offset).runs,
		.copy = copy_of(walk, row.scope),
	};
	if (!traced_ranges_holds(&walk->traced, row.offset))
		return;
	add_point(walk, row.point);
	add_branches(walk, &row);
}

static void add_line(struct coverage_walk *walk, struct source_frame place, uint32_t scope,
		     uint64_t runs)
{
	add_point(walk, (struct point){ place.file, place.line, POINT_LINE, .has_code = true,
					.runs = runs, .copy = copy_of(walk, scope) });
}

/* GCC can move a function's tail into one of its own, to which DWARF gives the same name. */
static bool is_split_tail(const struct coverage_walk *walk, const struct debug_scope *scope,
			  uint64_t offset)
{
	struct cst_symbol symbol;

	return scope->caller == NO_SPAN && cst_image_symbol(walk->target->image, offset, &symbol) &&
	       strstr(symbol.name, ".part.");
}

/* dwarf_decl_file() aborts on split DWARF. A lambda has no heading, so its entry stands in. */
static struct source_frame heading_of(struct coverage_walk *walk, Dwarf_Die *die, uint64_t entry)
{
	struct source_frame place = { .line = die_number(die, DW_AT_decl_line) };
	Dwarf_Attribute file;
	Dwarf_Die unit;

	if (place.line && dwarf_attr_integrate(die, DW_AT_decl_file, &file) &&
	    dwarf_cu_die(file.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		place.file = path_of(walk, &unit, die_number(die, DW_AT_decl_file));
	else if (image_offset_of(walk->described, entry, &entry))
		source_lines_find(walk->coverage->lines, walk->described, entry, &place);
	place.function = die_function_name(die);
	return place;
}

static void add_function(struct coverage_walk *walk, uint32_t index)
{
	struct source_lines *lines = walk->coverage->lines;
	struct debug_scope *scope = &walk->unit->scopes.items[index];
	uint64_t entry = entry_of(scope), offset, calls;
	struct source_frame place;

	if (debug_info_unit(walk->info, entry) != walk->unit ||
	    !image_offset_of(walk->target->image, entry, &offset) ||
	    !traced_ranges_holds(&walk->traced, offset) || is_split_tail(walk, scope, offset))
		return;
	place = heading_of(walk, &scope->die, entry);
	if (!place.function)
		return;
	calls = instruction_counts_at(&walk->counts, offset).runs;
	calls -= MIN(calls, walk->loops.items[index]);
	add_point(walk, (struct point){ place.file, place.line, POINT_FUNCTION, .runs = calls,
					.name = place.function });
	/* Neither a function's heading nor an inlined call need have an instruction of its own. */
	add_line(walk, place, index, calls);
	if (scope->caller != NO_SPAN)
		add_line(walk, source_lines_call_site(lines, walk->unit, &scope->die),
			 scope->caller, calls);
}

static void add_unit(struct coverage_walk *walk, struct debug_unit *unit)
{
	walk->unit = unit;
	walk->loops.count = walk->rows.count = 0;
	debug_unit_index_scopes(unit);
	walk->is_out_of_memory |= !array_extend_to(&walk->loops, unit->scopes.count) ||
				  !line_rows_read(walk->info, unit, &walk->rows);
	if (walk->is_out_of_memory)
		return;
	array_for_each(row, &walk->rows)
		add_row(walk, row);
	for (uint32_t i = 0; i < unit->scopes.count; i++)
		add_function(walk, i);
}

static int walk_image(struct coverage_walk *walk, const struct count_tables *tables,
		      struct cst_error **error)
{
	const struct target_binary *target = walk->target;
	bool has_own_lines =
		target->named && image_is_elf(target->image) && image_debug_file(target->named);
	const char *obstacle;

	walk->described = has_own_lines ? target->named : target->image;
	walk->bytes = image_bytes(target->image, &walk->size);
	walk->info = source_lines_info(walk->coverage->lines, walk->described);
	obstacle = source_lines_obstacle(walk->coverage->lines);
	if (obstacle)
		return error_set(error, CST_ERROR_UNSUPPORTED, "cannot read the lines of %s: %s",
				 target_binary_title(target), obstacle);
	if (!walk->info) {
		error_set(error, CST_ERROR_EMPTY, "%s has no debug information, so no source lines",
			  target_binary_title(target));
		return error_hint(error, "build it with -g, or give --binary an unstripped copy, "
					 "its debug file, or another file that ran");
	}
	if (code_map_read(&walk->code, image_debug_file(walk->described), error) < 0 ||
	    instruction_counts_add_up(&walk->counts, tables, target, error) < 0 ||
	    traced_ranges_find(&walk->traced, tables, error) < 0)
		return -1;
	array_for_each(unit, &walk->info->units)
		add_unit(walk, unit);
	if (walk->is_out_of_memory)
		return error_no_memory(error);
	if (walk->has_run)
		return 0;
	error_set(error, CST_ERROR_EMPTY, "none of the code of %s that ran has source lines",
		  target_binary_title(target));
	return error_hint(error, "'cstrace report' shows what ran; build that with -g");
}

int coverage_gather(struct coverage *coverage, const struct count_tables *tables,
		    const struct image_registry *registry, const struct target_binary *target,
		    struct cst_error **error)
{
	struct coverage_walk walk = { .coverage = coverage,
				      .target = target,
				      .traced = { registry, target, .counts = &walk.counts } };
	int result;

	coverage->lines = source_lines_new(error);
	result = coverage->lines ? walk_image(&walk, tables, error) : -1;
	array_free(&walk.code.marks);
	array_free(&walk.counts);
	array_free(&walk.loops);
	array_free(&walk.rows);
	hash_map_free(&walk.traced.whole_functions);
	return result;
}
#else
int coverage_gather(struct coverage *coverage, UNUSED const struct count_tables *tables,
		    UNUSED const struct image_registry *registry,
		    UNUSED const struct target_binary *target, struct cst_error **error)
{
	coverage->lines = source_lines_new(error);
	return coverage->lines ? 0 : -1;
}
#endif
