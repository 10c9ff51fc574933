/* SPDX-License-Identifier: Apache-2.0 */
/* The inside of a call reader, for an index to start one midway. */
#pragma once

#include "decoder/stacks/cpu-state.h"

/* An event that the stacks have delivered, and the reader has yet to look at. */
struct queued_note {
	size_t event; /* an index into the queue */
	const struct cst_thread *thread;
	uint16_t source;
	struct call_note note;
	struct cst_cost cost;
	uint64_t wall, cycles;
};

struct open_call {
	struct cst_call call;
	uint16_t source;
	uint64_t source_instructions; /* before it; these two name it within a capture */
};

struct path_step {
	uint32_t function, site;
};

struct reader_thread {
	ARRAY(struct path_step) path; /* by depth */
	ARRAY(struct open_call) open;
};

struct cst_call_reader {
	struct cst_decoder *decoder;
	struct cst_stacks *stacks;
	ARRAY(struct cst_call_event) events;
	ARRAY(struct queued_note) notes; /* the last of each batch marks its end, and has no note */
	size_t next_event, next_note;
	ARRAY(struct reader_thread) threads;
	struct open_call lent;
	bool has_ended;
};
