/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Takes other processes out of one ETMv4 or ETE unit's trace. What is left is a valid stream, in
 * which tracing seems to have been switched on afresh each time that the program came back.
 */
#pragma once

#include "decoder/protocol/etm4/etm4.h"
#include "decoder/scrub/roster.h"

typedef ARRAY(uint8_t) byte_list;

/* What decides whose trace a thread ID stands for. */
struct scrub_rule {
	const struct roster *roster;
	const struct trace_clock *clock; /* needed only for an ID that changed hands */
	struct window window; /* in which the trace was made */
	bool keeps_unnamed; /* trace that gives no thread ID; otherwise that is a loss */
};

struct scrubber {
	struct scrub_rule rule;
	struct flow_rules flow;
	struct etm4 fresh; /* a parser that has seen nothing */
	byte_list input; /* the caller appends to this */
	byte_list kept; /* and takes from this */
	bool has_lost; /* it dropped trace that may have been the program's */
	bool has_skipped; /* bytes before a sync, which could not be read */

	bool is_keeping;
	bool has_dropped_overflow; /* and no stranger has run since */
	uint8_t info; /* the first section of the latest Trace Info packet */
	/* Packets are compressed against earlier ones. These many must be rewritten in full. */
	uint8_t stale_addresses, stale_timestamps;
};

void scrubber_init(struct scrubber *scrubber, const struct cst_unit *unit,
		   const struct scrub_rule *rule);
/* Uses up the input as far as its last sync, or with @is_last all. False when memory runs out. */
bool scrubber_run(struct scrubber *scrubber, bool is_last);
void scrubber_free(struct scrubber *scrubber);

/* The slow and exact way through one stretch from sync to sync. */
bool scrubber_sift(struct scrubber *scrubber, const uint8_t *bytes, size_t size);
