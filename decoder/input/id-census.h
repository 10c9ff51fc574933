/* SPDX-License-Identifier: Apache-2.0 */
/* Finds which trace IDs a fragment has bytes for. */
#pragma once

#include "decoder/frame/deframer.h"
#include "decoder/input/capture.h"

/* Counts the bytes of every ID in the first @limit bytes of @fragment, which must have frames. */
int id_census_take(const struct cst_capture *capture, const struct fragment *fragment,
		   uint64_t limit, struct frame_census *census, struct cst_error **error);
