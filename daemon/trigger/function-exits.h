/* SPDX-License-Identifier: Apache-2.0 */
/* The instructions at which a call of an A64 function can end. */
#pragma once

#include "daemon/plan/filter-code.h"

/* No CPU has more than 16 breakpoints, and the entry takes one. */
enum { MAX_EXITS = 15 };

/* Places are file offsets, or kernel addresses. */
struct code_reader {
	/* The function that holds @place. False if there is none, or it is a linker's stub. */
	bool (*find_function)(const void *context, uint64_t place, struct code_span *function);
	bool (*read_word)(const void *context, uint64_t place, uint32_t *word);
	const void *context;
};

struct function_exits {
	uint64_t places[MAX_EXITS];
	size_t count;
	bool are_too_many;
	bool has_open_jump; /* one exit is a jump to unknown code, whose time cannot be counted */
};

/* Finds the returns of @function, and of the functions and cold parts that it jumps to. */
struct function_exits function_exits_find(const struct code_reader *reader,
					  struct code_span function);
