/* SPDX-License-Identifier: Apache-2.0 */
/* Whether what a user typed names a symbol. */
#pragma once

#include <cstrace/function.h>

struct function_name {
	const char *typed;
	bool is_glob;
	/* A word of @typed that a mangled name must hold, to save demangling them all; or empty. */
	char word[64];
};

struct function_name function_name_literal(const char *typed);
bool function_name_matches(const struct function_name *name, const char *symbol);

/* Sets the error for a name that no symbol of @capture has, with the nearest that do. */
void function_name_explain(const struct cst_capture *capture, const char *pattern,
			   const char *typed, struct cst_error **error);
