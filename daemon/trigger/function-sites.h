/* SPDX-License-Identifier: Apache-2.0 */
/* Where the function of a trigger lies, in a file or in the kernel. */
#pragma once

#include "daemon/plan/trigger-syntax.h"
#include "daemon/trigger/function-exits.h"

/* Places are file offsets, or kernel addresses. */
struct function_site {
	const struct function_trigger *wanted;
	uint64_t entry;
	struct function_exits exits; /* found only if the calls are to be timed */
};

typedef ARRAY(struct function_site) function_site_list;

/* Whether @wanted is to be looked for in the file at @path. */
bool function_may_be_in(const struct function_trigger *wanted, const char *path);

/* These add each function of the name. With none, they fail with CST_ERROR_NOT_FOUND. */
int function_sites_in_image(function_site_list *sites, const struct function_trigger *wanted,
			    const struct cst_image *image, struct cst_error **error);
int function_sites_in_kernel(function_site_list *sites, const struct function_trigger *wanted,
			     int root, struct cst_error **error);
