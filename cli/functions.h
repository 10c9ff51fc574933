/* SPDX-License-Identifier: Apache-2.0 */
/* Functions and calls as the user names them, and the index that finds a call. */
#pragma once

#include "cli/reading.h"

/* Says so if @pattern matches in several images. */
struct cst_function_set *find_functions(const struct reading *reading, const char *pattern,
					struct cst_error **error);
DEFINE_CLEANUP(struct cst_function_set *, cst_function_set_free)
/* Sets the error for a function that exists and did not run in @where. Returns -1. */
int function_never_ran(const char *pattern, const char *where, struct cst_error **error);

int function_never_called(const char *pattern, struct cst_error **error);

/* Fills reading->index, with a progress bar if it has to be built. */
int open_index(struct reading *reading, struct cst_error **error);
/* Fills reading->call. */
int find_call(struct reading *reading, uint64_t number, struct cst_error **error);
