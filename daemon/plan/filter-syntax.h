/* SPDX-License-Identifier: Apache-2.0 */
/* Address filters as users write them: ACTION PLACE [/ SIZE-or-PLACE] [@FILE], ... */
#pragma once

#include "common/format/manifest.h"

/* A symbol or a number. */
struct filter_term {
	bool is_given;
	char *symbol; /* NULL for a number; "*" for all of a file's code */
	uint64_t number; /* with a symbol: which of that name, from 1, as in "init #2"; or 0 */
};

struct filter_spec {
	enum manifest_filter_kind kind;
	char *text;
	struct filter_term start, extent;
	char *file; /* or NULL */
};

typedef ARRAY(struct filter_spec) filter_spec_list;

/* Appends the filters of @text. With @is_exclusion they are ranges, and need no action word. */
int filter_specs_parse(filter_spec_list *specs, const char *text, bool is_exclusion,
		       struct cst_error **error);
void filter_specs_free(filter_spec_list *specs);
