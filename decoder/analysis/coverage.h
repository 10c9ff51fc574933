/* SPDX-License-Identifier: Apache-2.0 */
/* Every function, conditional branch and line in an image's DWARF, with how often it ran. */
#pragma once

#include <cstrace/source.h>

#include "decoder/analysis/instruction-counts.h"

enum point_kind { POINT_FUNCTION, POINT_BRANCH, POINT_LINE };

/* One sighting in the code. A function or a line usually has several. */
struct point {
	const char *file; /* equal files are one pointer */
	uint32_t line;
	uint8_t kind; /* enum point_kind */
	bool has_code, starts_statement; /* of a line */
	uint64_t runs;
	union {
		const char *name; /* of a function */
		uint64_t address; /* of a branch */
		uint64_t copy; /* of a line: tells apart the copies of its function */
	};
	uint64_t taken; /* of a branch */
};

/* A zeroed one is empty. */
struct coverage {
	struct cst_lines *lines; /* holds the strings */
	ARRAY(struct point) points;
};

/* Leaves out code that a filter kept from being traced. Fails if no line that is left ran. */
int coverage_gather(struct coverage *coverage, const struct count_tables *tables,
		    const struct cst_registry *registry, const struct target_binary *target,
		    struct cst_error **error);

static inline void coverage_release(struct coverage *coverage)
{
	cst_lines_free(TAKE(coverage->lines));
	array_free(&coverage->points);
}

#define cleanup_coverage __attribute__((cleanup(coverage_release)))
