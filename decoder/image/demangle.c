/* SPDX-License-Identifier: Apache-2.0 */
#include <string.h>

#include <cstrace/image.h>

#include "common/util/macros.h"

#ifdef HAVE_ANALYSIS
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "common/util/text.h"

/* A short crafted name can expand exponentially, so give up past this size. */
#define DEMANGLED_LIMIT 16384

struct demangled {
	char text[DEMANGLED_LIMIT];
	size_t size;
	jmp_buf too_long;
};

typedef int demangler(const char *name, int options, demangle_callbackref add, void *opaque);

static void add_piece(const char *piece, size_t size, void *opaque)
{
	struct demangled *result = opaque;

	if (size > sizeof(result->text) - result->size)
		longjmp(result->too_long, 1);
	memcpy(result->text + result->size, piece, size);
	result->size += size;
}

/* Demangles what comes before the first of @stops, and keeps the rest. */
static char *demangle_with(demangler *demangle, const char *name, const char *stops, int options)
{
	size_t length = strcspn(name, stops);
	char stem[DEMANGLED_LIMIT];
	struct demangled result;

	if (length >= sizeof(stem))
		return NULL;
	*(char *)mempcpy(stem, name, length) = '\0';
	result.size = 0;
	if (setjmp(result.too_long))
		return NULL;
	if (!demangle(stem, options, add_piece, &result))
		return NULL;
	return text_format("%.*s%s", (int)result.size, result.text, name + length);
}

char *cst_demangle(const char *name, enum cst_name_form form)
{
	int options = form == CST_NAME_FULL ? DMGL_PARAMS | DMGL_ANSI : DMGL_ANSI;

	if (strncmp(name, "_Z", 2) != 0 && strncmp(name, "_R", 2) != 0)
		return strdup(name);
	/* Rust goes first, since its older names also parse as C++. A ".cold" marks other code. */
	return demangle_with(rust_demangle_callback, name, "@", options)
		       ?: demangle_with(cplus_demangle_v3_callback, name, "@.", options)
		       ?: strdup(name);
}
#else
char *cst_demangle(const char *name, UNUSED enum cst_name_form form)
{
	return strdup(name);
}
#endif
