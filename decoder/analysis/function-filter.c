/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/function-filter.h"

#include "common/util/text.h"
#include "decoder/output/names.h"

void function_filter_start(struct function_filter *filter, const struct cst_decoder *decoder)
{
	filter->decoder = decoder;
	array_free(&filter->blocks);
}

void function_filter_release(struct function_filter *filter)
{
	array_free(&filter->blocks);
	hash_map_free(&filter->functions);
}

static bool is_inside(struct function_filter *filter, const struct cst_image *image,
		      uint64_t offset)
{
	struct cst_symbol symbol;
	struct hash_entry *entry;
	bool is_named;

	if (!image || !cst_image_symbol(image, offset, &symbol))
		return false;
	entry = hash_map_put(&filter->functions, (uintptr_t)image, symbol.offset);
	if (entry && entry->number)
		return entry->number == VERDICT_INSIDE;
	is_named = function_has_name(image, &symbol, filter->name);
	if (entry)
		entry->number = is_named ? VERDICT_INSIDE : VERDICT_OUTSIDE;
	return is_named;
}

bool function_filter_judge(struct function_filter *filter, uint32_t block)
{
	const struct cst_block *code = cst_decoder_block(filter->decoder, block);
	/* Hand-written code can run on from one function into the next. */
	bool holds = is_inside(filter, code->image, code->offset) ||
		     is_inside(filter, code->image, code->offset + code->size - 1);

	if (array_extend_to(&filter->blocks, block + 1))
		filter->blocks.items[block] = holds ? VERDICT_INSIDE : VERDICT_OUTSIDE;
	filter->has_matched |= holds;
	return holds;
}

/* Of the functions that ran; a new string, or NULL. One in a class may be typed without it. */
static char *likeliest_name(const struct function_filter *filter)
{
	size_t best_distance = SIZE_MAX;
	char *best = NULL;

	hash_map_for_each(entry, &filter->functions) {
		struct suggestion suggestion = { .typed = filter->name };
		cleanup_free char *name = NULL;
		struct cst_symbol symbol;

		cst_image_symbol((const void *)(uintptr_t)entry->key, entry->subkey, &symbol);
		name = name_demangle(symbol.name, NAME_SHORT);
		if (!name)
			continue;
		suggestion_offer(&suggestion, strrchr(name, ':') ? strrchr(name, ':') + 1 : name);
		suggestion_offer(&suggestion, name);
		if (suggestion.best && (!best || (COMPARE(suggestion.distance, best_distance)
							  ?: strcmp(name, best)) < 0)) {
			best_distance = suggestion.distance;
			free(best);
			best = TAKE(name);
		}
	}
	return best;
}

int function_filter_check(const struct function_filter *filter, struct cst_error **error)
{
	cleanup_free char *likeliest = NULL;

	if (filter->has_matched)
		return 0;
	error_set(error, CST_ERROR_EMPTY, "no function named '%s' ran in this trace", filter->name);
	if (!filter->functions.count)
		return error_hint(error,
				  "the code that ran has no symbols; supply unstripped files "
				  "with --image or --image-dir");
	likeliest = likeliest_name(filter);
	if (likeliest)
		return error_hint(error, "did you mean '%s'?", likeliest);
	return error_hint(error, "'cstrace report' lists those that did; an inlined function "
				 "counts as part of its caller, and a stripped file needs its "
				 "debug file from --image-dir");
}
