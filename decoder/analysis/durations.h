/* SPDX-License-Identifier: Apache-2.0 */
/* How long the calls of a function took: exact percentiles, and the worst calls. */
#pragma once

#include <cstrace/calls.h>

#include "decoder/analysis/stacks.h"

struct value_count {
	uint64_t value, calls;
};

/* Calls by one measure. Equal values share an entry, so a billion calls take little room. */
struct ranking {
	struct hash_map counts; /* by value */
	ARRAY(struct value_count) values; /* in order, once it is finished */
	ARRAY(struct cst_call) worst; /* the same */
	struct cst_call bar; /* a call must beat this one to be among them, once it has a number */
	double sum;
};

/* Zero it and set @top. */
struct durations {
	uint64_t top; /* how many of the worst calls to keep; 0 for all */
	uint64_t calls, unfinished;
	struct ranking by_time, by_instructions;
};

bool durations_add(struct durations *durations, const struct cst_call *call);
bool durations_finish(struct durations *durations);
void durations_release(struct durations *durations);

/* The least value that @thousandths of the @calls do not exceed. */
uint64_t ranking_percentile(const struct ranking *ranking, uint64_t calls,
			    unsigned int thousandths);
