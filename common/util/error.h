/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A function that can fail takes `struct cst_error **error` last and returns -1 or NULL with it
 * set. @error may be NULL. The first error set stays, so clean-up cannot hide the cause.
 */
#pragma once

#include <cstrace/error.h>

#include "common/util/cleanup.h"
#include "common/util/macros.h"

PRINTF_LIKE(4, 5)
void error_create(struct cst_error **error, enum cst_error_code code, int errnum,
		  const char *format, ...);
PRINTF_LIKE(2, 3) void error_add_hint(struct cst_error **error, const char *format, ...);
PRINTF_LIKE(2, 3) void error_add_prefix(struct cst_error **error, const char *format, ...);

/* Each of these is -1, where compilers and analysers can see it. */
#define error_set(error, code, ...)                                                                \
	({                                                                                         \
		error_create(error, code, 0, __VA_ARGS__);                                         \
		-1;                                                                                \
	})
/* Appends ": " and the text of @errnum. */
#define error_from_errno(error, errnum, ...)                                                       \
	({                                                                                         \
		error_create(error, CST_ERROR_SYSTEM, errnum, __VA_ARGS__);                        \
		-1;                                                                                \
	})
#define error_no_memory(error) error_set(error, CST_ERROR_NO_MEMORY, "out of memory")
/* Says what the user should do next, for an error that is already set. */
#define error_hint(error, ...)                                                                     \
	({                                                                                         \
		error_add_hint(error, __VA_ARGS__);                                                \
		-1;                                                                                \
	})
/* Puts "PREFIX: " before the message. */
#define error_prefix(error, ...)                                                                   \
	({                                                                                         \
		error_add_prefix(error, __VA_ARGS__);                                              \
		-1;                                                                                \
	})

/* Frees *@error and sets it to NULL, for a failure that the caller has dealt with. */
void error_clear(struct cst_error **error);
/* Moves @cause into *@error. Returns -1. */
int error_move(struct cst_error **error, struct cst_error **cause);

#define cleanup_error __attribute__((cleanup(error_clear)))
