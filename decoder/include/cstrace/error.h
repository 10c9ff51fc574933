/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Errors. A function that can fail takes `struct cst_error **error` last, and returns -1 or NULL
 * with *error set. Pass NULL, or the address of a NULL pointer, and free what comes back.
 */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

struct cst_error;

enum cst_error_code {
	CST_ERROR_SYSTEM = 1, /* a system call failed; see cst_error_errno() */
	CST_ERROR_NO_MEMORY,
	CST_ERROR_BAD_ARGUMENT, /* the request cannot be right */
	CST_ERROR_BAD_INPUT, /* a file is damaged, or is not what it should be */
	CST_ERROR_NOT_FOUND,
	CST_ERROR_UNSUPPORTED,
	CST_ERROR_LIMIT, /* input past a documented limit */
	CST_ERROR_BUSY, /* someone else holds the hardware */
	CST_ERROR_NOT_APPLIED, /* the kernel accepted a setting and kept another */
	CST_ERROR_EMPTY, /* there was nothing to decode or to write */
};

enum cst_error_code cst_error_code(const struct cst_error *error);
/* The errno behind a CST_ERROR_SYSTEM, or else 0. */
int cst_error_errno(const struct cst_error *error);
/* What went wrong, in one line. It can quote untrusted names, and lives as long as @error. */
const char *cst_error_message(const struct cst_error *error);
/* What the user should do next, or NULL. */
const char *cst_error_hint(const struct cst_error *error);
/* Accepts NULL, as every destructor in this library does. */
void cst_error_free(struct cst_error *error);

#ifdef __cplusplus
}
#endif
