/* SPDX-License-Identifier: Apache-2.0 */
#include "common/util/error.h"

#include <stdarg.h>
#include <string.h>

#include "common/util/text.h"

struct cst_error {
	enum cst_error_code code;
	int errnum;
	char *message;
	char *hint;
};

/* Stands in when an error itself cannot be allocated. It is never written to or freed. */
static const struct cst_error no_memory = { CST_ERROR_NO_MEMORY, 0, "out of memory", NULL };

static void set_joined_message(struct cst_error *error, const char *first, const char *second)
{
	char *joined;

	if (asprintf(&joined, "%s: %s", first, second) < 0)
		return;
	free(error->message);
	error->message = joined;
}

static int is_editable(struct cst_error *const *error)
{
	return error && *error && *error != &no_memory;
}

void error_create(struct cst_error **error, enum cst_error_code code, int errnum,
		  const char *format, ...)
{
	struct cst_error *created;
	va_list arguments;
	char *message;

	if (!error || *error)
		return;
	va_start(arguments, format);
	message = text_vformat(format, arguments);
	va_end(arguments);
	created = message ? malloc(sizeof(*created)) : NULL;
	if (!created) {
		free(message);
		*error = (struct cst_error *)&no_memory;
		return;
	}
	*created = (struct cst_error){ .code = code, .errnum = errnum, .message = message };
	if (errnum) {
		char cause[128];
		int saved = errno;

		/* strerror() need not be safe among threads, and strerror_r() has two forms. */
		errno = errnum;
		snprintf(cause, sizeof(cause), "%m");
		errno = saved;
		set_joined_message(created, message, cause);
	}
	*error = created;
}

void error_add_hint(struct cst_error **error, const char *format, ...)
{
	va_list arguments;
	char *hint;

	if (!is_editable(error))
		return;
	va_start(arguments, format);
	hint = text_vformat(format, arguments);
	va_end(arguments);
	free((*error)->hint);
	(*error)->hint = hint;
}

void error_add_prefix(struct cst_error **error, const char *format, ...)
{
	va_list arguments;
	char *prefix;

	if (!is_editable(error))
		return;
	va_start(arguments, format);
	prefix = text_vformat(format, arguments);
	va_end(arguments);
	if (prefix)
		set_joined_message(*error, prefix, (*error)->message);
	free(prefix);
}

void error_clear(struct cst_error **error)
{
	if (!error)
		return;
	cst_error_free(*error);
	*error = NULL;
}

int error_move(struct cst_error **error, struct cst_error **cause)
{
	if (error && !*error)
		*error = TAKE(*cause);
	error_clear(cause);
	return -1;
}

enum cst_error_code cst_error_code(const struct cst_error *error)
{
	return error->code;
}

int cst_error_errno(const struct cst_error *error)
{
	return error->errnum;
}

const char *cst_error_message(const struct cst_error *error)
{
	return error->message;
}

const char *cst_error_hint(const struct cst_error *error)
{
	return error->hint;
}

void cst_error_free(struct cst_error *error)
{
	if (!is_editable(&error))
		return;
	free(error->message);
	free(error->hint);
	free(error);
}
