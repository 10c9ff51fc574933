/* SPDX-License-Identifier: Apache-2.0 */
/* Matches the execs of one process to its arrivals within one fragment. */
#pragma once

#include "decoder/input/execs/arrivals.h"

struct exec {
	const struct history_event *event;
	const struct history_event *maps[2]; /* the program's, and then its interpreter's */
	const struct exec *previous; /* of the same process, or NULL */
	bool never_clashes; /* with other code of its process, whatever the window */
};

struct story {
	struct cst_capture *capture;
	const struct fragment *fragment;
	const struct arrivals *all;
	const struct arrival *arrivals; /* of the process's first thread, in order; never none */
	size_t arrival_count;
};

/*
 * Adds exec marks, provided that the trace allows just one reading. @last is the process's last
 * exec within the fragment. False when memory runs out.
 */
bool story_mark(const struct story *story, const struct exec *last);
