/* SPDX-License-Identifier: Apache-2.0 */
/* Lists the packets of one source in one fragment. */
#pragma once

#include "decoder/engine/packet-queue.h"
#include "decoder/engine/source-bytes.h"
#include "decoder/protocol/parser.h"

/* It starts zeroed, and keeps its totals from one start to the next. */
struct packet_pass {
	bool is_running, has_packets;
	bool awaits_bytes; /* they are given to it, and more may come */
	struct parser parser;
	const uint8_t *unparsed;
	size_t unparsed_size;
	uint8_t packet_bytes[MAX_PACKET_SIZE];
	struct packet_queue queue;
	struct source_bytes bytes;
};

void packet_pass_start(struct packet_pass *pass, const struct cst_capture *capture, size_t fragment,
		       size_t source);
/* The same, for bytes that are not in the fragment but come by way of source_bytes_give(). */
void packet_pass_start_open(struct packet_pass *pass, const struct cst_capture *capture,
			    size_t source);
/* Between two lots of given bytes: frames slipped or were damaged there. */
void packet_pass_break(struct packet_pass *pass);
/* Returns 1, 0 once it has ended or has used the bytes that it was given, or -1. */
int packet_pass_next(struct packet_pass *pass, const struct cst_packet **packet,
		     struct cst_error **error);
