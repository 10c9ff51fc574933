/* SPDX-License-Identifier: Apache-2.0 */
/* The functions of one image. Add them in any order, then finish the table. */
#pragma once

#include "decoder/image/elf-file.h"

struct symbol_entry {
	struct cst_symbol symbol; /* a size of 0 reaches the next symbol */
	uint64_t limit; /* the offset at which its section ends */
	uint8_t rank; /* among aliases, the highest names the function */
};

struct symbol_table {
	ARRAY(struct symbol_entry) entries; /* aliases included */
	ARRAY(struct cst_symbol) functions;
	ARRAY(char *) texts; /* the names that no mapped file holds */
};

enum { RANK_LOCAL, RANK_WEAK, RANK_GLOBAL, RANK_FUNCTION = 4 /* added to those */ };

/* Symbols are a comfort, not a need: where a file is damaged or memory runs out, some are lost. */
void symbol_table_add(struct symbol_table *table, struct symbol_entry entry);
/* Takes @text, which may be NULL. Returns it, or NULL on failure. */
char *symbol_table_keep(struct symbol_table *table, char *text);
void symbol_table_finish(struct symbol_table *table);
void symbol_table_free(struct symbol_table *table);

const struct cst_symbol *symbol_table_at(const struct symbol_table *table, uint64_t offset);
