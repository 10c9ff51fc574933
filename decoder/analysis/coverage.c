/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/coverage.h"

#include <string.h>

#include <cstrace/instruction.h>

#include "decoder/analysis/traced-ranges.h"

enum { MERGE_REACH = 16 };

struct coverage_walk {
	struct coverage *coverage;
	const struct target_binary *target;
	const struct cst_image *described; /* the copy that has the DWARF */

	instruction_counts counts;
	struct traced_ranges traced;
	const uint8_t *bytes;
	uint64_t size;
	bool has_run, is_out_of_memory;

	const struct cst_compile_unit *unit;
	size_t unit_index;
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
	if (!point.file || !point.line || basename(point.file)[0] == '<')
		return;
	walk->has_run |= point.has_code && point.runs;
	if (point.kind != POINT_LINE || !merge_line(walk->coverage, &point))
		walk->is_out_of_memory |= !array_append(&walk->coverage->points, point);
}

static uint64_t copy_of(const struct coverage_walk *walk, uint32_t scope)
{
	return (uint64_t)walk->unit_index << 32 | scope;
}

static void note_loop(struct coverage_walk *walk, uint32_t index, uint64_t target, uint64_t count)
{
	for (; index != CST_NO_SCOPE; index = walk->unit->scopes[index].caller)
		if (walk->unit->scopes[index].entry == target)
			walk->loops.items[index] += count;
}

static void add_branch(struct coverage_walk *walk, const struct row *row, uint64_t at,
		       struct cst_branch branch)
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
		enum cst_isa isa =
			cst_image_isa_at(walk->described, row->address + at, &end_address);

		end = end_address - row->address;
		while (isa != CST_ISA_OTHER && at + 2 <= end &&
		       at + cst_instruction_size(code + at, isa) <= end) {
			struct cst_branch next =
				cst_instruction_classify(code + at, row->address + at, isa);

			if (next.flags)
				add_branch(walk, row, at, next);
			walk->it_left = next.it_length ?: walk->it_left - (walk->it_left > 0);
			at += next.size;
		}
	}
}

/* A row counts as its first instruction does: compilers let one run on into a later block. */
static void add_row(struct coverage_walk *walk, const struct cst_line_row *found)
{
	struct row row = { .address = found->address, .size = found->size, .scope = found->scope };

	if (!cst_image_offset_of(walk->target->image, row.address, &row.offset) ||
	    row.offset > walk->size || row.size > walk->size - row.offset ||
	    !traced_ranges_holds(&walk->traced, row.offset))
		return;
	row.point = (struct point){
		.file = found->file,
		.line = found->line,
		.kind = POINT_LINE,
		.has_code = row.size,
		.starts_statement = found->starts_statement,
		.runs = instruction_counts_at(&walk->counts, row.offset).runs,
		.copy = copy_of(walk, row.scope),
	};
	add_point(walk, row.point);
	add_branches(walk, &row);
}

static void add_line(struct coverage_walk *walk, struct cst_line place, uint32_t scope,
		     uint64_t runs)
{
	add_point(walk, (struct point){ place.file, place.line, POINT_LINE, .has_code = true,
					.runs = runs, .copy = copy_of(walk, scope) });
}

/* GCC can move a function's tail into one of its own, to which DWARF gives the same name. */
static bool is_split_tail(const struct coverage_walk *walk, const struct cst_scope *scope,
			  uint64_t offset)
{
	struct cst_symbol symbol;

	return scope->caller == CST_NO_SCOPE &&
	       cst_image_symbol(walk->target->image, offset, &symbol) &&
	       strstr(symbol.name, ".part.");
}

static void add_function(struct coverage_walk *walk, uint32_t index)
{
	const struct cst_scope *scope = &walk->unit->scopes[index];
	struct cst_line heading = scope->heading;
	uint64_t offset, calls;

	if (!heading.function || !cst_image_offset_of(walk->target->image, scope->entry, &offset) ||
	    !traced_ranges_holds(&walk->traced, offset) || is_split_tail(walk, scope, offset))
		return;
	calls = instruction_counts_at(&walk->counts, offset).runs;
	calls -= MIN(calls, walk->loops.items[index]);
	add_point(walk, (struct point){ heading.file, heading.line, POINT_FUNCTION, .runs = calls,
					.name = heading.function });
	/* Neither a function's heading nor an inlined call need have an instruction of its own. */
	add_line(walk, heading, index, calls);
	if (scope->caller != CST_NO_SCOPE)
		add_line(walk, scope->call_site, scope->caller, calls);
}

static int add_units(struct coverage_walk *walk, struct cst_error **error)
{
	int result;

	for (; (result = cst_lines_unit(walk->coverage->lines, walk->described, walk->unit_index,
					&walk->unit, error)) > 0;
	     walk->unit_index++) {
		walk->loops.count = 0;
		if (!array_extend_to(&walk->loops, walk->unit->scope_count))
			return error_no_memory(error);
		for (size_t i = 0; i < walk->unit->row_count; i++)
			add_row(walk, &walk->unit->rows[i]);
		for (uint32_t i = 0; i < walk->unit->scope_count; i++)
			add_function(walk, i);
	}
	return walk->is_out_of_memory ? error_no_memory(error) : result;
}

static int walk_image(struct coverage_walk *walk, const struct count_tables *tables,
		      struct cst_error **error)
{
	const struct target_binary *target = walk->target;
	bool has_own_lines = target->named && cst_image_is_elf(target->image) &&
			     cst_image_debug_file(target->named);
	const char *obstacle;
	bool has_dwarf;

	walk->described = has_own_lines ? target->named : target->image;
	walk->bytes = cst_image_bytes(target->image, &walk->size);
	has_dwarf = cst_lines_describe(walk->coverage->lines, walk->described);
	obstacle = cst_lines_obstacle(walk->coverage->lines);
	/* Without a .dwo file there are still lines. */
	if (obstacle && (!has_dwarf || !cst_lines_unit(walk->coverage->lines, walk->described, 0,
						       &walk->unit, NULL)))
		return error_set(error, CST_ERROR_UNSUPPORTED, "cannot read the lines of %s: %s",
				 target_binary_title(target), obstacle);
	if (!has_dwarf) {
		error_set(error, CST_ERROR_EMPTY, "%s has no debug information, so no source lines",
			  target_binary_title(target));
		return error_hint(error, "build it with -g, or give --binary an unstripped copy, "
					 "its debug file, or another file that ran");
	}
	if (instruction_counts_add_up(&walk->counts, tables, target, error) < 0 ||
	    traced_ranges_find(&walk->traced, tables, error) < 0 || add_units(walk, error) < 0)
		return -1;
	if (walk->has_run)
		return 0;
	error_set(error, CST_ERROR_EMPTY, "none of the code of %s that ran has source lines",
		  target_binary_title(target));
	return error_hint(error, "'cstrace report' shows what ran; build that with -g");
}

int coverage_gather(struct coverage *coverage, const struct count_tables *tables,
		    const struct cst_registry *registry, const struct target_binary *target,
		    struct cst_error **error)
{
	struct coverage_walk walk = { .coverage = coverage,
				      .target = target,
				      .traced = { registry, target, .counts = &walk.counts } };
	int result;

	coverage->lines = cst_lines_new(error);
	result = coverage->lines ? walk_image(&walk, tables, error) : -1;

	array_free(&walk.counts);
	array_free(&walk.loops);

	hash_map_free(&walk.traced.whole_functions);
	return result;
}
