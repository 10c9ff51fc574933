/* SPDX-License-Identifier: Apache-2.0 */
/* Option structures start with their size, so that a program and the library can differ in age. */
#pragma once

#include <string.h>

#include "common/util/error.h"

/* Fills @known, with zeros for what @given lacks. @given may be NULL. */
static inline int options_copy(void *known, size_t size, const void *given,
			       struct cst_error **error)
{
	size_t given_size = given ? *(const size_t *)given : 0;

	if (given && given_size < sizeof(size_t))
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "the options have no size set");
	memset(known, 0, size);
	if (given)
		memcpy(known, given, MIN(given_size, size));
	*(size_t *)known = size;
	return 0;
}
