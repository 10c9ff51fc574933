/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Runs a unit's DWARF line program. libdw sorts the rows of all sequences into one list, in which
 * those of code that the linker dropped, counted from address 0, mix with a PIE's real ones.
 */
#pragma once

#include "decoder/debuginfo/debug-info.h"

/* Appends the rows of the code that was kept, up to any damage. False when memory runs out. */
bool line_rows_read(const struct debug_info *info, struct debug_unit *unit, line_rows *rows);
/* The row that holds the link address @address, or NULL. */
const struct line_row *line_rows_find(const struct debug_info *info, struct debug_unit *unit,
				      uint64_t address);
