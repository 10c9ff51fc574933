/* SPDX-License-Identifier: Apache-2.0 */
/* Names the stubs through which a program calls other files. No symbol table lists them. */
#pragma once

#include "decoder/image/symbol-table.h"

/* Call it once @table has the file's own symbols, by which the stubs of IFUNCs are named. */
void plt_symbols_add(struct symbol_table *table, const struct elf_file *file);
