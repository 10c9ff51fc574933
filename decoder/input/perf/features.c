/* SPDX-License-Identifier: Apache-2.0 */
/* What the recorder noted beside the records: build IDs, and facts for people to read. */
#include "decoder/input/perf/reader.h"

enum { MAX_PROPERTY_LENGTH = 4096 };

static const char *const property_names[] = {
	[FEATURE_HOST] = "host",       [FEATURE_KERNEL] = "kernel",   [FEATURE_VERSION] = "perf",
	[FEATURE_MACHINE] = "machine", [FEATURE_COMMAND] = "command",
};

static const char *property_name(uint64_t feature)
{
	return feature < COUNT_OF(property_names) ? property_names[feature] : NULL;
}

bool perf_wants_feature(uint64_t feature)
{
	return feature == FEATURE_BUILD_IDS || property_name(feature);
}

static int take_build_ids(struct perf_reader *reader, struct span data, struct cst_error **error)
{
	while (data.size >= RECORD_HEADER_SIZE) {
		uint32_t word = span_u32(data, 4), size = word >> 16;

		if (size < RECORD_HEADER_SIZE || size > data.size) {
			capture_warn(reader->capture,
				     "%s: a build ID entry has a size of %u, so the rest are lost",
				     reader->name, size);
			break;
		}
		if (perf_take_build_id(reader, word,
				       span_from(span_first(data, size), RECORD_HEADER_SIZE),
				       error) < 0)
			return -1;
		data = span_from(data, size);
	}
	return 0;
}

/* perf keeps no filter but as the text that was typed, so all we learn is that there was one. */
static bool note_filter(struct cst_capture *capture, struct span word)
{
	static const char option[] = "--filter";

	if (capture->filters.count || word.size < strlen(option) ||
	    memcmp(word.bytes, option, strlen(option)) != 0)
		return true;
	return array_append(&capture->filters,
			    (struct manifest_filter){ .kind = FILTER_START, .image = -1 });
}

/* Joins strings that each follow their length. */
static char *join_words(struct cst_capture *capture, struct span data, bool is_command)
{
	char text[MAX_PROPERTY_LENGTH] = "";

	for (size_t length = 0; data.size > 4 && length < sizeof(text);) {
		uint32_t size = span_u32(data, 0);
		struct span word = span_text(span_first(span_from(data, 4), size));

		/* What follows "--" belongs to the traced command. */
		is_command &= !span_is(word, "--");
		if (is_command && !note_filter(capture, word))
			return NULL;
		length += snprintf(text + length, sizeof(text) - length, "%s%.*s",
				   length ? " " : "", (int)word.size, (const char *)word.bytes);
		data = span_from(data, 4ULL + size);
	}
	return strdup(text);
}

static int take_property(struct cst_capture *capture, uint64_t feature, struct span data,
			 struct cst_error **error)
{
	bool is_command = feature == FEATURE_COMMAND;
	cleanup_free char *name = strdup(property_name(feature));
	cleanup_free char *value =
		join_words(capture, span_from(data, is_command ? 4 : 0), is_command);

	if (!name || !value || !array_reserve(&capture->properties, 1))
		return error_no_memory(error);
	array_for_each(property, &capture->properties)
		if (strcmp(property->name, name) == 0)
			return 0;
	capture->properties.items[capture->properties.count++] =
		(struct manifest_property){ TAKE(name), TAKE(value) };
	return 0;
}

int perf_take_feature(struct perf_reader *reader, uint64_t feature, struct span data,
		      struct cst_error **error)
{
	if (feature == FEATURE_BUILD_IDS)
		return take_build_ids(reader, data, error);
	if (feature == FEATURE_MACHINE)
		reader->is_64bit = span_is(span_text(span_from(data, 4)), "aarch64");
	return property_name(feature) ? take_property(reader->capture, feature, data, error) : 0;
}
