/* SPDX-License-Identifier: Apache-2.0 */
/* /proc/kallsyms, or a copy of it. */
#pragma once

#include <stdint.h>

#include "common/util/array.h"
#include "common/util/error.h"

struct kernel_symbol {
	uint64_t address;
	uint64_t size; /* up to the next higher symbol of any kind; 0 for the last */
	const char *name;
	const char *module; /* without its brackets; NULL for the kernel itself */
	char type; /* as nm prints it */
};

struct kallsyms {
	char *text; /* holds the names */
	ARRAY(struct kernel_symbol) symbols; /* in order of address */
};

/* Fills a zeroed @kallsyms. Addresses that the kernel hid are left out, so it can stay empty. */
int kallsyms_read(struct kallsyms *kallsyms, const char *path, struct cst_error **error);
void kallsyms_free(struct kallsyms *kallsyms);

/* The first symbol of that name, or NULL. */
const struct kernel_symbol *kallsyms_find(const struct kallsyms *kallsyms, const char *name);
bool kernel_symbol_is_code(const struct kernel_symbol *symbol);
