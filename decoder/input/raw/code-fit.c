/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/code-fit.h"

#include <cstrace/stream.h>

#include "decoder/input/raw/build-attributes.h"

enum { MOST_BYTES = 8 << 10, MOST_RECORDS = 1 << 14 };

static size_t read_code(void *context, UNUSED const struct cst_core_state *state, uint64_t address,
			void *bytes, size_t size)
{
	const struct cst_capture *capture = context;

	for (size_t i = capture->history.count; i--;) {
		const struct history_event *map = &capture->history.items[i];
		uint64_t within = address - map->address, file_size;
		const uint8_t *file;

		if (map->kind != HISTORY_MAP || within >= map->size)
			continue;
		file = cst_image_bytes(image_set_get(capture->images, map->image), &file_size);
		if (map->offset >= file_size || within >= file_size - map->offset)
			return 0;
		size = MIN(MIN(size, map->size - within), file_size - map->offset - within);
		memcpy(bytes, file + map->offset + within, size);
		return size;
	}
	return 0;
}

/* Once code has been missing, returns are lost with any unit. */
static enum code_fit judge(struct cst_stream *stream)
{
	bool has_run = false, lacks_code = false;
	const struct cst_record *records;
	ssize_t count;

	for (size_t seen = 0;
	     seen < MOST_RECORDS && (count = cst_stream_read(stream, &records, NULL)) > 0;
	     seen += count) {
		for (const struct cst_record *record = records; record < records + count;
		     record++) {
			enum cst_gap_reason reason;

			has_run |= record->kind == CST_RECORD_RANGE;
			if (record->kind != CST_RECORD_GAP)
				continue;
			reason = record->event->gap.reason;
			lacks_code |= reason == CST_GAP_NO_IMAGE;
			if (reason == CST_GAP_IMAGE_MISMATCH ||
			    (reason == CST_GAP_UNKNOWN_PATH && has_run && !lacks_code))
				return FIT_BAD;
		}
	}
	if (has_run)
		return lacks_code ? FIT_UNKNOWN : FIT_GOOD;
	return lacks_code ? FIT_BAD : FIT_UNKNOWN;
}

enum code_fit code_fit(const struct cst_capture *capture, const struct cst_unit *unit,
		       struct span own)
{
	const struct cst_stream_options options = { .size = sizeof(options),
						    .unit = unit,
						    .framing = CST_FRAMING_NONE,
						    .read_memory = read_code,
						    .context = (void *)capture };
	struct cst_stream *stream = capture->history.count ? cst_stream_new(&options, NULL) : NULL;
	enum code_fit fit = FIT_UNKNOWN;

	if (stream &&
	    cst_stream_feed(stream, own.bytes, MIN(own.size, (size_t)MOST_BYTES), NULL) == 0)
		fit = judge(stream);
	cst_stream_free(stream);
	return fit;
}

enum cst_profile code_profile(const struct cst_capture *capture)
{
	const struct cst_image *image =
		capture->history.count
			? image_set_get(capture->images, capture->history.items->image)
			: NULL;

	return image && cst_image_file(image) ? build_attributes_profile(cst_image_file(image))
					      : CST_PROFILE_AUTO;
}
