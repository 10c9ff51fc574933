/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Runs a unit's DWARF line program. libdw sorts the rows of all sequences into one list, in which
 * those of code that the linker dropped, counted from address 0, mix with a PIE's real ones.
 */
#pragma once

#include "decoder/output/debug-info.h"

struct line_row {
	uint64_t address, size; /* a link address; the size is 0 where the next row has the same */
	uint64_t file; /* for dwarf_filesrc() */
	uint32_t line;
	bool starts_statement;
};

typedef void line_row_visitor(void *context, const struct line_row *row);

/* Visits the rows of the code that was kept, up to any damage. */
void line_rows_visit(const struct debug_info *info, struct debug_unit *unit,
		     line_row_visitor *visit, void *context);
