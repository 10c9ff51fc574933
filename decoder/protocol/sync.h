/* SPDX-License-Identifier: Apache-2.0 */
/* Finding and losing the packet boundaries. */
#pragma once

#include "decoder/protocol/byte-reader.h"

enum alignment {
	ALIGNMENT_FOUND,
	ALIGNMENT_SHORT, /* the end of one, whose start a damaged packet may have swallowed */
	ALIGNMENT_PADDING, /* zeros that still leave enough for a sync */
	ALIGNMENT_OTHER, /* bytes that cannot be part of one */
};

/* Reads the sync of ETMv3, PTM and ITM, which is five zeros and 0x80, or what stands before it. */
enum alignment read_alignment(struct byte_reader *reader, struct packet *packet);
