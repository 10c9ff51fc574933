/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/capture.h"

#include "common/util/sized.h"
#include "decoder/engine/code-dating.h"
#include "decoder/engine/pipeline.h"
#include "decoder/export/snapshot.h"
#include "decoder/input/open.h"
#include "decoder/input/raw/sequel.h"
#include "decoder/protocol/protocols.h"

#define ITEM_OR_NULL(array, index) ((index) < (array)->count ? &(array)->items[index] : NULL)

struct cst_capture *cst_capture_open(const char *path, const struct cst_capture_options *options,
				     struct cst_error **error)
{
	struct cst_capture_options known;
	struct cst_capture *capture;

	if (options_copy(&known, sizeof(known), options, error) < 0)
		return NULL;
	if (known.framing > CST_FRAMING_DSTREAM ||
	    (known.unit && !protocol_find(known.unit->protocol) &&
	     (known.unit->protocol || !known.core_type))) {
		error_set(error, CST_ERROR_BAD_ARGUMENT,
			  "the capture options name an unknown protocol or framing");
		return NULL;
	}
	capture = capture_new(&known, error);
	if (!capture || input_read(capture, path, &known, error) < 0 ||
	    capture_finish(capture, &known, error) < 0 || capture_date_code(capture, error) < 0) {
		capture_free(capture);
		return NULL;
	}
	return capture;
}

void cst_capture_free(struct cst_capture *capture)
{
	capture_free(capture);
}

int cst_capture_save(struct cst_capture *capture, const struct cst_capture_options *options,
		     const char *path, struct cst_error **error)
{
	struct cst_capture_options known;

	return options_copy(&known, sizeof(known), options, error)
		       ?: snapshot_export(capture, &known, path, error);
}

const char *cst_capture_format(const struct cst_capture *capture)
{
	return capture->format;
}

uint64_t cst_capture_trace_bytes(const struct cst_capture *capture)
{
	uint64_t bytes = 0;

	array_for_each(fragment, &capture->fragments)
		bytes += fragment->size;
	return bytes;
}

size_t cst_capture_fragment_count(const struct cst_capture *capture)
{
	return capture->fragments.count;
}

size_t cst_capture_source_count(const struct cst_capture *capture)
{
	return capture->sources.count;
}

const struct cst_source *cst_capture_source(const struct cst_capture *capture, size_t index)
{
	const struct source *source = ITEM_OR_NULL(&capture->sources, index);

	return source ? &source->public : NULL;
}

const struct cst_image *cst_capture_image(const struct cst_capture *capture, size_t index)
{
	return index < image_set_count(capture->images) ? image_set_get(capture->images, index)
							: NULL;
}

const char *cst_capture_file(const struct cst_capture *capture, size_t index)
{
	return index < capture->files.count ? capture->files.items[index] : NULL;
}

const char *cst_capture_warning(const struct cst_capture *capture, size_t index)
{
	return index < capture->warnings.count ? capture->warnings.items[index] : NULL;
}

const char *cst_capture_property(const struct cst_capture *capture, size_t index,
				 const char **value)
{
	const struct manifest_property *property = ITEM_OR_NULL(&capture->properties, index);

	if (!property)
		return NULL;
	if (value)
		*value = property->value;
	return property->name;
}

bool cst_capture_is_filtered(const struct cst_capture *capture)
{
	return capture->filters.count > 0;
}

bool cst_capture_is_live(const struct cst_capture *capture)
{
	return capture->sequel && capture->sequel->is_live;
}

bool cst_capture_is_sampled(const struct cst_capture *capture)
{
	return capture->sampled;
}

bool cst_capture_covers(const struct cst_capture *capture, const struct cst_image *image,
			uint64_t offset)
{
	bool is_included = true;

	array_for_each(filter, &capture->filters)
		is_included &= filter->kind != FILTER_INCLUDE;
	array_for_each(code, &capture->filtered_code) {
		if (cst_capture_image(capture, code->image) != image ||
		    offset - code->offset >= code->size)
			continue;
		if (code->kind == FILTER_EXCLUDE)
			return false;
		is_included = true;
	}
	return is_included;
}

/* The registers of a raw buffer's unit are a guess, and a decoder reports a unit that is bad. */
bool cst_capture_has_timestamps(const struct cst_capture *capture)
{
	struct flow_rules rules;

	array_for_each(source, &capture->sources)
		if (pipeline_check_unit(&source->public.unit, &rules, NULL) < 0 ||
		    rules.has_timestamps)
			return true;
	return strcmp(capture->format, "raw") == 0;
}

bool cst_capture_has_clock(const struct cst_capture *capture)
{
	return capture->clock.is_known;
}

uint64_t cst_capture_time(const struct cst_capture *capture, uint64_t timestamp)
{
	return trace_clock_time(&capture->clock, timestamp);
}
