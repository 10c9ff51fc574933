/* SPDX-License-Identifier: Apache-2.0 */
/* Numbers the source lines of the code that ran, and splits ranges of code among them. */
#pragma once

#include <cstrace/record.h>

#include <cstrace/source.h>

#include "decoder/analysis/stacks.h"

struct code_line {
	const char *file; /* untrusted; NULL for all of a function's code that has no line */
	uint32_t number;
	uint32_t function; /* the first that it was found in, unless lines are kept by function */
};

/* Instructions that follow one another on one line. */
struct line_piece {
	uint32_t line, instruction_count;
};

struct line_table {
	struct cst_lines *source;
	bool is_by_function; /* a line that is inlined in two functions is two lines */
	bool has_files;
	ARRAY(struct code_line) lines;
	struct hash_map indexes;
};

/* A build that reads no DWARF finds no lines. */
int line_table_init(struct line_table *table, struct cst_error **error);
void line_table_release(struct line_table *table);

/* The line at @offset of @function's image, or -1 when memory runs out. */
ssize_t line_table_find(struct line_table *table, const struct cst_stacks *stacks,
			uint32_t function, uint64_t offset);

enum { MAX_LINE_PIECES = UINT8_MAX };
/* Splits @block, which runs as @function. Gives the number of pieces, or -1. */
int line_table_split(struct line_table *table, const struct cst_stacks *stacks, uint32_t function,
		     const struct cst_block *block, struct line_piece pieces[MAX_LINE_PIECES]);

/* Takes the share of @part out of @whole instructions from *@cost, which keeps the rest. */
struct cst_cost cost_take_share(struct cst_cost *cost, uint64_t part, uint64_t whole);
