/* SPDX-License-Identifier: Apache-2.0 */
/* What an index learns of calls: how many each function had in each interval, and its slowest. */
#pragma once

#include "decoder/index/index.h"

/* What every event of a function touches. */
struct function_count {
	uint64_t calls; /* in the present interval */
	uint64_t duration, instructions; /* a call must have this much of both to be the slowest */
};

struct function_history {
	struct archive calls; /* as an indexed function has them */
	size_t last_interval;
	struct slowest_call slowest;
};

/* Zero it and set @capture. */
struct call_census {
	const struct cst_capture *capture;
	ARRAY(struct function_count) counts;
	ARRAY(struct function_history) histories;
	ARRAY(struct census_thread) threads;
};

cst_call_listener call_census_listen;
/* Counts the calls that still wait in @stacks too. Adds the bytes that this takes to *@size. */
bool call_census_end_interval(struct call_census *census, const struct cst_stacks *stacks,
			      size_t interval, size_t *size);
void call_census_release(struct call_census *census);
