/* SPDX-License-Identifier: Apache-2.0 */
/* What each protocol implements. It sees one source's bytes, and never the program. */
#pragma once

#include <cstrace/unit.h>

#include "decoder/protocol/element.h"

enum {
	MAX_PACKET_SIZE = 32, /* anything longer, such as a run of zeros, is parsed in parts */
	MAX_PACKET_ELEMENTS = 8,
	MAX_BYTE_ELEMENTS = 3, /* from a run of packets, for each of its bytes */
};

struct packet {
	const char *name; /* a constant, such as "atom-f3" */
	uint32_t size; /* the bytes that it touches */
	uint32_t used; /* the bytes to step over; fewer where the next packet shares the last one */
	bool is_skipped; /* bytes passed over in search of a sync, not a packet */
	bool is_padding; /* skipped bytes that are not zeros, and yet are no trace */
	/* Optional, for listings: a field that no element carries, such as an STM channel. */
	const char *label;
	uint64_t value;
};

/*
 * A protocol's state is plain data that starts zeroed. Threads compare states as bytes to see
 * whether two decodes have met, so a sync must clear whatever it makes stale. Nothing that it
 * produces may depend on where the input was split.
 */
/* Timestamps at which no thread's code changes. */
struct quiet_time {
	uint64_t first, count;
};

static inline bool quiet_time_holds(struct quiet_time quiet, uint64_t timestamp)
{
	return timestamp - quiet.first < quiet.count;
}

/* What a bulk parser may leave out when nobody reads times, so that runs of atoms stay whole. */
struct thinning {
	bool skips_cycles;
	struct quiet_time quiet; /* those that lie between two others, with only flow around them */
};

struct protocol {
	void (*init)(void *state, const struct cst_unit *unit, struct flow_rules *rules);
	/*
	 * Parses one packet from at least one byte. Returns false, having changed nothing, if the
	 * packet is incomplete. It starts out of sync; a bad packet adds a gap and loses sync
	 * again.
	 */
	bool (*parse)(void *state, const uint8_t *bytes, size_t size, struct packet *packet,
		      element_list *elements);
	/*
	 * Optional. Parses packets in bulk, with room for MAX_BYTE_ELEMENTS for each byte, and
	 * may stop before any of them. Returns the bytes used.
	 */
	size_t (*parse_run)(void *state, const uint8_t *bytes, size_t size,
			    const struct thinning *thinning, element_list *elements);
	/* Optional. At the end of the trace, gives up whatever it has held back. */
	void (*flush)(void *state, element_list *elements);
	/* Optional. Trace was lost, so a protocol that needs no sync cannot trust the next byte. */
	void (*lose_place)(void *state);
	/* Optional. From now on, each packet gives the elements that it holds and no others. */
	void (*prepare_listing)(void *state);
};
