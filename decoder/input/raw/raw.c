/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/raw.h"

#include <inttypes.h>

#include "common/util/text.h"
#include "decoder/input/id-census.h"
#include "decoder/input/raw/framing.h"
#include "decoder/input/raw/other-units.h"

static int add_source(struct cst_capture *capture, struct cst_unit unit, uint8_t trace_id,
		      struct cst_error **error)
{
	char name[32];
	int index;

	cst_unit_set_trace_id(&unit, trace_id);
	snprintf(name, sizeof(name), "%s_0x%02x", cst_protocol_name(unit.protocol), trace_id);
	index = capture_add_source(capture, name, &unit, -1, error);
	return index < 0 || capture_route(capture, 0, index, error) < 0 ? -1 : 0;
}

static int compare_counts(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Damage scatters bytes over all IDs alike, and the reserved ones show how many each gets. */
static uint64_t noise_floor(const struct frame_census *census)
{
	uint64_t reserved[TRACE_ID_COUNT - LAST_TRACE_ID - 1];

	memcpy(reserved, &census->bytes[LAST_TRACE_ID + 1], sizeof(reserved));
	qsort(reserved, COUNT_OF(reserved), sizeof(*reserved), compare_counts);
	return 4 * reserved[COUNT_OF(reserved) / 2];
}

static int add_every_source(struct cst_capture *capture, const struct cst_unit *unit,
			    struct cst_error **error)
{
	struct frame_census census;
	uint64_t floor, left_out = 0;

	if (id_census_take(capture, capture->fragments.items, UINT64_MAX, &census, error) < 0)
		return -1;
	floor = noise_floor(&census);
	for (unsigned int id = FIRST_TRACE_ID; id <= LAST_TRACE_ID; id++) {
		if (census.bytes[id] <= floor)
			left_out += census.bytes[id];
		else if (add_source(capture, *unit, id, error) < 0)
			return -1;
	}
	if (left_out)
		capture_warn(capture,
			     "%s is damaged: %" PRIu64
			     " bytes lie scattered over rare trace IDs, which are not read unless "
			     "--trace-id names one",
			     capture->buffers.items[0].name, left_out);
	return 0;
}

static int note_framing(struct cst_capture *capture, struct cst_error **error)
{
	struct manifest_property *property = array_push(&capture->properties);
	const char *name = manifest_framing_names[capture->buffers.items[0].framing];
	uint64_t start = capture->extents.items[0].offset;

	if (!property)
		return error_no_memory(error);
	property->name = strdup("framing");
	property->value = start ? text_format("%s, from byte %" PRIu64, name, start) : strdup(name);
	return property->name && property->value ? 0 : error_no_memory(error);
}

int raw_read(struct cst_capture *capture, struct extent bytes, const char *name,
	     const struct cst_capture_options *options, struct cst_error **error)
{
	struct fragment fragment = { .window = WINDOW_ALWAYS, .tid = TID_UNKNOWN };
	unsigned int allowed = framing_stated_or(options->framing, ANY_FRAMING);
	struct cst_unit unit = *options->unit;
	struct trial best;

	if (capture_add_buffer(capture, name, CST_FRAMING_MEMORY, error) < 0 ||
	    capture_add_fragment(capture, &fragment, error) < 0 ||
	    capture_add_extent(capture, bytes, error) < 0 ||
	    framing_rate(capture, allowed, &unit, &best, error) < 0 ||
	    other_units_try(capture, allowed, &unit, &best, error) < 0)
		return -1;
	framing_apply(capture, &best);
	if (note_framing(capture, error) < 0 ||
	    (best.framing != CST_FRAMING_NONE && !options->has_trace_id &&
	     add_every_source(capture, &unit, error) < 0))
		return -1;
	return capture->sources.count ? 0
				      : add_source(capture, unit, cst_unit_trace_id(&unit), error);
}
