/* SPDX-License-Identifier: Apache-2.0 */
/* Lists the packets in the sequel of a streamed capture: each slice goes to every source in turn.
 */
#pragma once

#include "decoder/engine/packet-pass.h"
#include "decoder/input/raw/sequel.h"

/* It starts zeroed. */
struct streamed_packets {
	ARRAY(struct packet_pass *) passes;
	size_t current;
	struct trace_piece piece; /* what is left of it */
	bool has_ended;
};

/* Returns 1, 0 at the end, or -1. */
int streamed_packets_next(struct streamed_packets *packets, const struct cst_capture *capture,
			  const struct cst_packet **packet, struct cst_error **error);
void streamed_packets_free(struct streamed_packets *packets);
