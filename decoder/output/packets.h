/* SPDX-License-Identifier: Apache-2.0 */
/* The packet listing: OFFSET, ID, BYTES, NAME and MEANING, separated by tabs. */
#pragma once

#include <cstrace/packet.h>

#include "decoder/output/writer.h"

/* Set the first two, and zero the rest. */
struct packet_listing {
	struct writer *writer;
	const struct cst_capture *capture;

	const struct cst_source *source; /* of the last packet */
	size_t source_index, fragment;
};

/* Lists the next few thousand packets. Returns 1 if there may be more, 0 at the end, or -1. */
int packet_listing_write(struct packet_listing *listing, struct cst_packet_reader *reader,
			 struct cst_error **error);
