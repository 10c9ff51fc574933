/* SPDX-License-Identifier: Apache-2.0 */
/* A Go program keeps the names of its functions for its own use, even when it is stripped. */
#pragma once

#include "decoder/image/symbol-table.h"

/* Reads .gopclntab as Go has written it since 1.16. Does nothing for any other file. */
void go_symbols_add(struct symbol_table *symbols, const struct elf_file *file);
