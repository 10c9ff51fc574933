/* SPDX-License-Identifier: Apache-2.0 */
#include <fnmatch.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/error.h"
#include "common/util/hash-map.h"
#include "common/util/text.h"
#include "decoder/stacks/function-names.h"

struct cst_function_set {
	const struct cst_capture *capture;
	ARRAY(struct cst_function_match) matches;
	struct hash_map starts; /* by image and offset */
	char *label; /* a pattern in brackets, or NULL */
	bool is_out_of_memory;
};

void cst_function_set_free(struct cst_function_set *set)
{
	if (!set)
		return;
	array_free(&set->matches);
	hash_map_free(&set->starts);
	free(set->label);
	free(set);
}
DEFINE_CLEANUP(struct cst_function_set *, cst_function_set_free)

static void add_match(struct cst_function_set *set, const struct cst_image *image,
		      struct cst_symbol symbol)
{
	struct hash_entry *entry = hash_map_put(&set->starts, (uintptr_t)image, symbol.offset);

	if (!entry || (!entry->number++ &&
		       !array_append(&set->matches, (struct cst_function_match){ image, symbol })))
		set->is_out_of_memory = true;
}

static bool is_image_named(const struct cst_image *image, const char *wanted)
{
	const char *name = strchr(wanted, '/') ? cst_image_path(image) : cst_image_name(image);
	size_t length = strlen(wanted);

	/* "libc" and "libc.so" stand for libc.so.6. */
	return (strncmp(name, wanted, length) == 0 && (!name[length] || name[length] == '.')) ||
	       fnmatch(wanted, name, 0) == 0;
}

static void add_symbols(struct cst_function_set *set, const struct function_name *name,
			const char *image_name)
{
	const struct cst_image *image;
	struct cst_symbol alias, symbol;

	for (size_t i = 0; (image = cst_capture_image(set->capture, i)); i++) {
		if (image_name && !is_image_named(image, image_name))
			continue;
		for (size_t k = 0; cst_image_list_symbol(image, k, &alias); k++)
			if (function_name_matches(name, alias.name) &&
			    cst_image_symbol(image, alias.offset, &symbol) &&
			    symbol.offset == alias.offset)
				add_match(set, image, symbol);
	}
}

/* C++ names hold the characters of a glob too, so the plain reading goes first. */
static void add_name(struct cst_function_set *set, const char *typed, const char *image_name)
{
	struct function_name literal = function_name_literal(typed);

	add_symbols(set, &literal, image_name);
	if (!set->matches.count && strpbrk(typed, "*?["))
		add_symbols(set, &(struct function_name){ typed, .is_glob = true }, image_name);
}

/* IMAGE+ADDRESS, as a report names code that has no symbol. */
static void add_address(struct cst_function_set *set, const char *pattern)
{
	const char *plus = strrchr(pattern, '+');
	cleanup_free char *name = plus ? strndup(pattern, plus - pattern) : NULL;
	const struct cst_image *image;
	uint64_t address, offset;

	if (!name || !text_to_number(plus + 1, &address))
		return;
	for (size_t i = 0; (image = cst_capture_image(set->capture, i)); i++)
		if (strcmp(cst_image_name(image), name) == 0 &&
		    cst_image_offset_of(image, address, &offset))
			add_match(set, image, (struct cst_symbol){ .offset = offset });
}

/* The name exists, but not in the image that the pattern gives. */
static void explain_image(struct cst_function_set *set, const char *name, const char *image_name,
			  struct cst_error **error)
{
	error_set(error, CST_ERROR_EMPTY, "no function named '%s' is in an image named '%s'", name,
		  image_name);
	error_hint(error, "did you mean '%s@%s'?", name,
		   cst_image_name(set->matches.items[0].image));
}

static int resolve(struct cst_function_set *set, const char *pattern, struct cst_error **error)
{
	const char *at = strrchr(pattern, '@');
	cleanup_free char *name = strndup(pattern, at ? (size_t)(at - pattern) : strlen(pattern));

	if (!name)
		return error_no_memory(error);
	if (pattern[0] == '[' && strchr(pattern, ']') == pattern + strlen(pattern) - 1)
		return (set->label = strdup(pattern)) ? 0 : error_no_memory(error);
	add_name(set, pattern, NULL);
	if (!set->matches.count && at)
		add_name(set, name, at + 1);
	if (!set->matches.count)
		add_address(set, pattern);

	if (set->is_out_of_memory || set->matches.count)
		return set->is_out_of_memory ? error_no_memory(error) : 0;
	if (at)
		add_name(set, name, NULL);
	if (at && set->matches.count)
		explain_image(set, name, at + 1, error);
	else
		function_name_explain(set->capture, pattern, name, error);
	return -1;
}

struct cst_function_set *cst_function_set_new(const struct cst_capture *capture,
					      const char *pattern, struct cst_error **error)
{
	CLEANUP(cst_function_set_free) struct cst_function_set *set = calloc(1, sizeof(*set));

	if (!set)
		return (void)error_no_memory(error), NULL;
	set->capture = capture;
	return resolve(set, pattern, error) < 0 ? NULL : TAKE(set);
}

const struct cst_function_match *cst_function_set_get(const struct cst_function_set *set,
						      size_t index)
{
	return index < set->matches.count ? &set->matches.items[index] : NULL;
}

bool cst_function_set_holds(const struct cst_function_set *set, const struct cst_image *image,
			    uint64_t offset)
{
	struct cst_symbol symbol;

	return image && cst_image_symbol(image, offset, &symbol) &&
	       hash_map_find(&set->starts, (uintptr_t)image, symbol.offset);
}

bool cst_function_set_has(const struct cst_function_set *set, const struct cst_function *function)
{
	cleanup_free char *label = NULL;

	if (function->kind == CST_FUNCTION_BOUNDED || function->kind == CST_FUNCTION_CALLED)
		return hash_map_find(&set->starts, (uintptr_t)function->image, function->offset);
	label = set->label ? cst_function_label(function, CST_NAME_SHORT) : NULL;
	return label && strcmp(label, set->label) == 0;
}
