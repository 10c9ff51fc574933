/* SPDX-License-Identifier: Apache-2.0 */
/* Names for code that a program made as it ran. */
#pragma once

#include "decoder/image/symbol-table.h"

/* A jitdump is an image of its own, with each function at its offset in the file. */
void jitdump_symbols_add(struct symbol_table *table, struct span file);
/*
 * Each line of a perf map is "START SIZE NAME", and an offset is an address. The map has no times,
 * so where different functions had one address, none of them is named.
 */
void perf_map_symbols_add(struct symbol_table *table, struct span text);
