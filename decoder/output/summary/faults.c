/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/summary/faults.h"

#include <inttypes.h>

#include "common/util/text.h"
#include "decoder/output/writer.h"

uint64_t gaps_total(const struct cst_totals *totals)
{
	uint64_t total = 0;

	for (int reason = 0; reason < CST_GAP_REASON_COUNT; reason++)
		total += totals->gaps[reason];
	return total;
}

char *gaps_describe(const struct cst_totals *totals)
{
	cleanup_writer struct writer text = { 0 };
	const char *separator = " (";

	if (writer_init_memory(&text, NULL) < 0)
		return NULL;
	writer_grouped(&text, gaps_total(totals), 0);
	writer_string(&text, gaps_total(totals) == 1 ? " gap in the trace" : " gaps in the trace");
	for (int reason = 0; reason < CST_GAP_REASON_COUNT; reason++) {
		if (!totals->gaps[reason])
			continue;
		writer_string(&text, separator);
		writer_grouped(&text, totals->gaps[reason], 0);
		writer_format(&text, " %s", cst_gap_reason_name(reason));
		separator = ", ";
	}
	writer_char(&text, ')');
	return writer_copy(&text);
}

char *fault_describe(const struct cst_image_fault *fault)
{
	const struct cst_image *image = fault->image;
	cleanup_free char *name = NULL;

	if (!image && !fault->is_unmapped)
		return text_format("flow is lost at %#" PRIx64 "%s: %s", fault->first_address,
				   fault->count > 1 ? " and elsewhere" : "", fault->detail);
	if (!image)
		return text_format("no image holds the code at %#" PRIx64
				   "%s; supply it with --image FILE[@ADDRESS], --maps or --vmlinux",
				   fault->first_address, fault->count > 1 ? " and elsewhere" : "");
	if (cst_image_build_id(image))
		name = text_format("%s (build ID %s)", cst_image_path(image),
				   cst_image_build_id(image));
	else
		name = strdup(cst_image_path(image));
	if (!name)
		return NULL;
	if (strcmp(name, CST_CHANGED_IMAGE) == 0)
		return text_format("flow is lost at %#" PRIx64 "%s: %s", fault->first_address,
				   fault->count > 1 ? " and elsewhere" : "",
				   cst_image_problem(image));
	if (fault->reason == CST_GAP_IMAGE_MISMATCH && cst_image_is_live(image))
		return text_format("%s changed while it was traced, and the copy is not the code "
				   "that ran, first at %#" PRIx64,
				   name, fault->first_address);
	if (fault->reason == CST_GAP_IMAGE_MISMATCH)
		return text_format("%s is not the code that ran, first at %#" PRIx64
				   "; supply the right file with --image, --image-dir or --vmlinux",
				   name, fault->first_address);
	if (cst_image_problem(image))
		return text_format("missing image %s: %s", name, cst_image_problem(image));
	return text_format("%s has no code for %#" PRIx64 "; supply the whole file with --image",
			   name, fault->first_address);
}

bool image_gaps_count(struct hash_map *gaps, const struct cst_decoder *decoder)
{
	const struct cst_image_fault *fault;

	for (size_t i = 0; (fault = cst_decoder_image_fault(decoder, i)); i++) {
		struct hash_entry *entry =
			hash_map_put(gaps, (uintptr_t)fault->image, fault->reason);

		if (!entry)
			return false;
		entry->number += fault->count;
	}
	return true;
}

static uint64_t gaps_of(const struct hash_map *gaps, const struct cst_image *image,
			enum cst_gap_reason reason)
{
	const struct hash_entry *entry = hash_map_find(gaps, (uintptr_t)image, reason);

	return entry ? entry->number : 0;
}

enum image_status image_status(const struct hash_map *gaps, const struct cst_image *image,
			       uint64_t *count)
{
	uint64_t mismatches = gaps_of(gaps, image, CST_GAP_IMAGE_MISMATCH);

	*count = mismatches + gaps_of(gaps, image, CST_GAP_NO_IMAGE);
	if (mismatches)
		return IMAGE_STATUS_MISMATCH;
	if (cst_image_file(image) ||
	    (!*count && strcmp(cst_image_path(image), CST_GENERATED_IMAGE) == 0))
		return IMAGE_STATUS_FOUND;
	return *count ? IMAGE_STATUS_MISSING : IMAGE_STATUS_UNUSED;
}

const char *image_status_name(enum image_status status)
{
	static const char *const names[] = { "found", "missing", "mismatch", "unused" };

	return names[status];
}
