/* SPDX-License-Identifier: Apache-2.0 */
/* The kernel's loader sends a module's calls to distant functions through veneers of its making. */
#pragma once

#include "decoder/image/kallsyms.h"
#include "decoder/image/symbol-table.h"

/* Names each veneer in @code, a copy of memory that has @place in its image, "TARGET@plt". */
void veneer_symbols_add(struct symbol_table *table, const struct kallsyms *kallsyms,
			struct span code, struct cst_segment place);
