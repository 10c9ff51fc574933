/* SPDX-License-Identifier: Apache-2.0 */
/* Structures that pass between a program and a library which may be older or newer than it. */
#pragma once

#include <string.h>

#include "common/util/error.h"

/*
 * Options start with their size. This fills @known, with zeros for what @given lacks, and refuses
 * members that a newer program has set and this library would ignore. @given may be NULL.
 */
static inline int options_copy(void *known, size_t size, const void *given,
			       struct cst_error **error)
{
	size_t given_size = given ? *(const size_t *)given : 0;

	if (given && given_size < sizeof(size_t))
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "the options have no size set");
	for (size_t at = size; at < given_size; at++) {
		if (!((const char *)given)[at])
			continue;
		error_set(error, CST_ERROR_UNSUPPORTED,
			  "the options set a member that this libcstrace does not know");
		return error_hint(error, "use a newer libcstrace, or zero the options first");
	}
	memset(known, 0, size);
	if (given)
		memcpy(known, given, MIN(given_size, size));
	*(size_t *)known = size;
	return 0;
}

/* Fills the program's structure, with zeros for the members that this library lacks. */
static inline void result_copy(void *wanted, size_t wanted_size, const void *known, size_t size)
{
	memset(wanted, 0, wanted_size);
	memcpy(wanted, known, MIN(wanted_size, size));
}
