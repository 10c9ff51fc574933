/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/stacks/function-names.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "common/util/error.h"
#include "common/util/text.h"

enum { NEAR_NAMES = 3 };

char *cst_function_label(const struct cst_function *function, enum cst_name_form form)
{
	const char *image = function->image ? cst_image_name(function->image) : "unknown";

	if (function->kind == CST_FUNCTION_EVENT)
		return text_format("[%s]", function->name);
	if (function->name)
		return cst_demangle(function->name, form);
	if (function->kind == CST_FUNCTION_UNKNOWN || !function->image)
		return text_format("[%s]", image);
	return text_format("%s+0x%" PRIx64, image,
			   cst_image_link_address(function->image, function->offset));
}

struct function_name function_name_literal(const char *typed)
{
	struct function_name name = { .typed = typed };
	size_t end = strcspn(typed, "(<[{@"), start = end;

	while (start && (isalnum((unsigned char)typed[start - 1]) || typed[start - 1] == '_'))
		start--;
	/* Mangling abbreviates operators and some of the standard library. */
	if (!strstr(typed, "operator") && !strstr(typed, "std::"))
		snprintf(name.word, sizeof(name.word), "%.*s", (int)(end - start), typed + start);
	return name;
}

static bool is_spelled(const struct function_name *name, const char *text)
{
	size_t length = strlen(name->typed);

	if (name->is_glob)
		return fnmatch(name->typed, text, 0) == 0;
	return strncmp(text, name->typed, length) == 0 && (!text[length] || text[length] == '.');
}

static bool is_spelled_in(const struct function_name *name, const char *symbol,
			  enum cst_name_form form)
{
	cleanup_free char *text = cst_demangle(symbol, form);

	return text && is_spelled(name, text);
}

bool function_name_matches(const struct function_name *name, const char *symbol)
{
	bool is_mangled = symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');

	/* A glob that took in the stubs would count each call through one twice. */
	if (name->is_glob && strstr(symbol, "@plt") && !strchr(name->typed, '@'))
		return false;
	if (!is_mangled || strcmp(symbol, name->typed) == 0)
		return is_spelled(name, symbol);
	return strstr(symbol, name->word) &&
	       (is_spelled_in(name, symbol, CST_NAME_SHORT) ||
		(strchr(name->typed, '(') && is_spelled_in(name, symbol, CST_NAME_FULL)));
}

struct near_name {
	char *text;
	size_t distance;
};

/* Keeps the list in order of distance. One in a class or a namespace may be typed without it. */
static void offer(struct near_name *nearest, const char *typed, const char *symbol)
{
	cleanup_free char *text = cst_demangle(symbol, CST_NAME_SHORT);
	struct suggestion suggestion = { .typed = typed };
	size_t at = 0;

	if (!text || strchr(text, '@'))
		return;
	suggestion_offer(&suggestion, strrchr(text, ':') ? strrchr(text, ':') + 1 : text);
	suggestion_offer(&suggestion, text);
	if (!suggestion.best)
		return;
	for (; at < NEAR_NAMES && nearest[at].text && nearest[at].distance <= suggestion.distance;
	     at++)
		if (strcmp(nearest[at].text, text) == 0)
			return;
	if (at == NEAR_NAMES)
		return;
	free(nearest[NEAR_NAMES - 1].text);
	memmove(nearest + at + 1, nearest + at, (NEAR_NAMES - 1 - at) * sizeof(*nearest));
	nearest[at] = (struct near_name){ TAKE(text), suggestion.distance };
}

static void hint_at(const struct near_name *nearest, struct cst_error **error)
{
	if (nearest[2].text)
		error_hint(error, "did you mean '%s', '%s' or '%s'?", nearest[0].text,
			   nearest[1].text, nearest[2].text);
	else if (nearest[1].text)
		error_hint(error, "did you mean '%s' or '%s'?", nearest[0].text, nearest[1].text);
	else
		error_hint(error, "did you mean '%s'?", nearest[0].text);
}

void function_name_explain(const struct cst_capture *capture, const char *pattern,
			   const char *typed, struct cst_error **error)
{
	struct near_name nearest[NEAR_NAMES] = { 0 };
	const struct cst_image *image;
	struct cst_symbol symbol;
	size_t symbols = 0;

	for (size_t i = 0; (image = cst_capture_image(capture, i)); i++)
		for (size_t k = 0; cst_image_list_symbol(image, k, &symbol); k++, symbols++)
			offer(nearest, typed, symbol.name);
	error_set(error, CST_ERROR_EMPTY, "no function named '%s' is in the capture's code",
		  pattern);
	if (!symbols)
		error_hint(error,
			   "the code has no symbols; supply unstripped files with --image or "
			   "--image-dir");
	else if (nearest[0].text)
		hint_at(nearest, error);
	else
		error_hint(error,
			   "'cstrace report' lists those that ran; an inlined function counts "
			   "as part of its caller, and a stripped file needs its debug file "
			   "from --image-dir");
	for (size_t i = 0; i < NEAR_NAMES; i++)
		free(nearest[i].text);
}
