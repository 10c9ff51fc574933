/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/coverage/lcov.h"

#include <inttypes.h>

#include "decoder/output/escape.h"

struct group {
	const struct point *first, *end;
};

typedef bool likeness(const struct point *a, const struct point *b);

static bool has_same_file(const struct point *a, const struct point *b)
{
	return a->file == b->file;
}

static bool has_same_kind(const struct point *a, const struct point *b)
{
	return a->kind == b->kind;
}

static bool has_same_line(const struct point *a, const struct point *b)
{
	return a->line == b->line;
}

static bool has_same_name(const struct point *a, const struct point *b)
{
	return strcmp(a->name, b->name) == 0;
}

static bool has_same_copy(const struct point *a, const struct point *b)
{
	return a->copy == b->copy;
}

/* Takes the points that are like the first off the front of @rest. */
static struct group take_group(struct group *rest, likeness *is_alike)
{
	struct group group = { rest->first, rest->first };

	while (group.end < rest->end && is_alike(group.first, group.end))
		group.end++;
	rest->first = group.end;
	return group;
}

#define for_each_group(each, whole, is_alike)                                                      \
	for (struct group each##_rest = (whole), each;                                             \
	     (each) = take_group(&each##_rest, is_alike), (each).first < (each).end;)
#define for_each_point(each, group)                                                                \
	for (const struct point *each = (group).first; (each) < (group).end; (each)++)

static int compare_points(const void *left, const void *right)
{
	const struct point *a = left, *b = right;

	if (a->file != b->file)
		return strcmp(a->file, b->file);
	if (a->kind == POINT_FUNCTION && b->kind == POINT_FUNCTION)
		return strcmp(a->name, b->name) ?: COMPARE(a->line, b->line);
	return COMPARE(a->kind, b->kind) ?: COMPARE(a->line, b->line) ?: COMPARE(a->copy, b->copy);
}

/* lcov ends a name at a comma, and knows a function by nothing but its name. */
static void write_name(struct writer *out, const struct point *function, bool has_namesakes)
{
	const char *name = function->name;

	for (const char *comma; (comma = strchr(name, ',')); name = comma + 1) {
		writer_text_bytes(out, name, comma - name);
		writer_char(out, ';');
	}
	writer_text(out, name);
	if (has_namesakes)
		writer_format(out, "@%" PRIu32, function->line);
	writer_char(out, '\n');
}

/* Such as "DA:12,". */
static void write_start(struct writer *out, const char *key, uint64_t number)
{
	writer_string(out, key);
	writer_decimal(out, number);
	writer_char(out, ',');
}

static void write_functions(struct writer *out, struct group functions, bool as_counts)
{
	size_t found = 0, hit = 0;

	for_each_group(namesakes, functions, has_same_name) {
		for_each_group(copies, namesakes, has_same_line) {
			uint64_t calls = 0;

			for_each_point(copy, copies)
				calls += copy->runs;
			write_start(out, as_counts ? "FNDA:" : "FN:",
				    as_counts ? calls : copies.first->line);
			write_name(out, copies.first,
				   !has_same_line(namesakes.first, namesakes.end - 1));
			found++;
			hit += calls > 0;
		}
	}
	if (as_counts)
		writer_format(out, "FNF:%zu\nFNH:%zu\n", found, hit);
}

static void write_outcome(struct writer *out, const struct point *branch, size_t number,
			  bool is_taken)
{
	write_start(out, "BRDA:", branch->line);
	write_start(out, "", number);
	write_start(out, "", is_taken);
	if (branch->runs)
		writer_decimal(out, is_taken ? branch->taken : branch->runs - branch->taken);
	else
		writer_char(out, '-');
	writer_char(out, '\n');
}

static void write_branches(struct writer *out, struct group branches)
{
	size_t hit = 0;

	for_each_group(line, branches, has_same_line) {
		for_each_point(branch, line) {
			write_outcome(out, branch, branch - line.first, false);
			write_outcome(out, branch, branch - line.first, true);
			hit += (branch->runs > branch->taken) + (branch->taken > 0);
		}
	}
	writer_format(out, "BRF:%td\nBRH:%zu\n", 2 * (branches.end - branches.first), hit);
}

/*
 * A line ran as often as the busiest of its rows. An optimiser can lift an instruction out of a
 * line that runs less often, but it leaves the mark of the statement's start where it was.
 */
static bool add_copy(struct group rows, uint64_t *runs)
{
	uint64_t of_code = 0, of_starts = 0;
	bool has_code = false, has_start = false;

	for_each_point(row, rows) {
		of_code = MAX(of_code, row->has_code ? row->runs : 0);
		of_starts = MAX(of_starts, row->starts_statement ? row->runs : 0);
		has_code |= row->has_code;
		has_start |= row->starts_statement;
	}
	*runs += has_start ? MIN(of_code, of_starts) : of_code;
	return has_code;
}

static void write_lines(struct writer *out, struct group rows)
{
	size_t found = 0, hit = 0;

	for_each_group(line, rows, has_same_line) {
		uint64_t runs = 0;
		bool has_code = false;

		for_each_group(copy, line, has_same_copy)
			has_code |= add_copy(copy, &runs);
		if (!has_code)
			continue;
		write_start(out, "DA:", line.first->line);
		writer_decimal(out, runs);
		writer_char(out, '\n');
		found++;
		hit += runs > 0;
	}
	writer_format(out, "LF:%zu\nLH:%zu\n", found, hit);
}

static void write_file(struct writer *out, struct group file)
{
	struct group kinds[POINT_LINE + 1] = { 0 };
	bool has_code = false;

	for_each_point(point, file)
		has_code |= point->has_code;
	if (!has_code)
		return;
	for_each_group(kind, file, has_same_kind)
		kinds[kind.first->kind] = kind;
	writer_string(out, "TN:\nSF:");
	writer_text(out, file.first->file);
	writer_char(out, '\n');
	write_functions(out, kinds[POINT_FUNCTION], false);
	write_functions(out, kinds[POINT_FUNCTION], true);
	write_branches(out, kinds[POINT_BRANCH]);
	write_lines(out, kinds[POINT_LINE]);
	writer_string(out, "end_of_record\n");
}

void lcov_write(struct coverage *coverage, const char *caveat, struct writer *out)
{
	struct group all = { coverage->points.items,
			     coverage->points.items + coverage->points.count };

	array_sort(&coverage->points, compare_points);
	if (caveat)
		writer_format(out, "# %s\n", caveat);
	for_each_group(file, all, has_same_file)
		write_file(out, file);
}
