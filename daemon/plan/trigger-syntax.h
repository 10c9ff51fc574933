/* SPDX-License-Identifier: Apache-2.0 */
/* A trigger on a function as users write it: NAME[@FILE][>TIME] */
#pragma once

#include <stdint.h>

#include "common/util/array.h"
#include "common/util/error.h"

struct function_trigger {
	char *name;
	char *file; /* a path, a file's name or a glob, "kernel", or NULL for anywhere */
	uint64_t limit; /* a call that takes longer fires it; with 0, any call does as it begins */
};

typedef ARRAY(struct function_trigger) function_trigger_list;

int function_trigger_parse(function_trigger_list *triggers, const char *text,
			   struct cst_error **error);
bool function_trigger_names_kernel(const struct function_trigger *trigger);
void function_triggers_free(function_trigger_list *triggers);
