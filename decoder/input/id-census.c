/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/id-census.h"

int id_census_take(const struct cst_capture *capture, const struct fragment *fragment,
		   uint64_t limit, struct frame_census *census, struct cst_error **error)
{
	uint64_t end = MIN(fragment->size, limit);
	uint8_t bytes[1 << 15];

	frame_census_init(census, capture->buffers.items[fragment->buffer].framing);
	for (uint64_t at = 0; at < end; at += sizeof(bytes)) {
		size_t size = MIN(end - at, sizeof(bytes));

		if (capture_read(capture, fragment, at, bytes, size, error) < 0)
			return -1;
		frame_census_add(census, bytes, size);
	}
	return 0;
}
