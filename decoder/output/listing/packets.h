/* SPDX-License-Identifier: Apache-2.0 */
/* The packet listing: OFFSET, ID, BYTES, NAME and MEANING, separated by tabs. */
#pragma once

#include <cstrace/packet.h>

#include "decoder/output/writer.h"

/* Most packets are one byte of atoms. The end of such a line is formatted once. */
struct atom_line {
	const char *name;
	uint64_t atoms;
	uint32_t atom_count, size;
	char text[64];
};

/* Set the first two, and zero the rest. */
struct packet_listing {
	struct writer *writer;
	const struct cst_capture *capture;

	const struct cst_source *source; /* of the last packet */
	size_t source_index, fragment;
	char id_column[8];
	size_t id_column_size;
	struct atom_line atom_lines[256]; /* by the packet's byte */
};

/* Lists the next few thousand packets. Returns 1 if there may be more, 0 at the end, or -1. */
int packet_listing_write(struct packet_listing *listing, struct cst_packet_reader *reader,
			 struct cst_error **error);
