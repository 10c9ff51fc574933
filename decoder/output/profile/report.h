/* SPDX-License-Identifier: Apache-2.0 */
/* An exact profile, as a table or as JSON. */
#pragma once

#include "decoder/analysis/line-table.h"
#include "decoder/analysis/tallies.h"
#include "decoder/output/profile/labels.h"

enum report_by { BY_FUNCTION, BY_IMAGE, BY_THREAD, BY_LINE, BY_CALLER, BY_CALLEE };
enum report_sort { SORT_SELF, SORT_TOTAL, SORT_CALLS, SORT_CYCLES, SORT_TIME, SORT_NAME };

struct report_options {
	enum report_by by;
	enum report_sort sort;
	uint64_t top; /* rows; 0 for all */
	bool is_json;
};

struct report_row {
	char *name;
	const struct cst_image *image; /* or NULL */
	char *function; /* of a line */
	const struct code_line *line;
	const struct cst_thread *thread;
	uint64_t calls;
	struct cst_cost self, total;
	uint64_t rank; /* what it is sorted by */
	size_t key;
};

struct report {
	const struct report_options *options;
	struct profile_source source;
	const struct cst_function_set *only; /* the functions to have rows for, or NULL for all */
	ARRAY(struct report_row) rows;
	struct cst_cost sum;
};

/* Fills and sorts the rows of a report whose first three members are set. */
int report_collect(struct report *report, const struct tallies *tallies,
		   const struct line_table *lines, struct cst_error **error);
void report_write(const struct report *report, struct writer *out);
void report_release(struct report *report);

static inline bool report_has_neighbours(const struct report_options *options)
{
	return options->by == BY_CALLER || options->by == BY_CALLEE;
}
