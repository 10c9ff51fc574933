/* SPDX-License-Identifier: Apache-2.0 */
/* Which handlers ran on a Cortex-M and for how long, from its DWT's exception trace. */
#pragma once

#include <cstrace/decoder.h>
#include <cstrace/message.h>

#include "common/util/array.h"

enum { EXCEPTION_NUMBERS = 512, MOST_NESTING = 256, MOST_UNTIMED = 64 };

struct interrupt_row {
	uint64_t count; /* of entries */
	uint64_t timed; /* the runs whose start and end were both traced */
	uint64_t self, total, longest;
	char *handler; /* untrusted, or NULL if the image has no vector table */
};

struct interrupt_run {
	uint64_t start, duration;
	uint16_t number, track;
};

struct active_interrupt {
	uint64_t start, nested;
	uint16_t number;
};

struct interrupt_source {
	uint64_t time;
	uint16_t track;
	bool has_time, counts_cycles;
	/* A message's time comes after it, so these wait for one. */
	uint16_t untimed[MOST_UNTIMED];
	size_t untimed_count, depth;
	struct active_interrupt active[MOST_NESTING];
};

/* Set @most_runs, and zero the rest. It adds up over any number of captures. */
struct interrupts {
	uint64_t most_runs; /* to keep for a timeline */
	struct interrupt_row rows[EXCEPTION_NUMBERS];
	uint64_t entries, dropped_runs;
	/* With no timestamps, each message counts as one unit of time. */
	bool has_time, counts_cycles;
	uint16_t tracks; /* one for each source */
	ARRAY(struct interrupt_run) runs; /* in the order of their ends */
	ARRAY(struct interrupt_source) sources;
};

/* Takes any record of an ITM. False when memory runs out. */
bool interrupts_take(struct interrupts *interrupts, const struct cst_record *record);
bool interrupts_end_capture(struct interrupts *interrupts, const struct cst_capture *capture);
void interrupts_release(struct interrupts *interrupts);
