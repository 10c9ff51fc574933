/* SPDX-License-Identifier: Apache-2.0 */
/* Matches the execs of one process to its user entries within one fragment. */
#pragma once

#include "decoder/input/execs/user-entries.h"

struct exec {
	const struct history_event *event;
	const struct history_event *maps[2]; /* the program's, and then its interpreter's */
	const struct exec *previous; /* of the same process, or NULL */
	bool never_clashes; /* with other code of its process, whatever the window */
};

struct exec_match {
	struct cst_capture *capture;
	const struct fragment *fragment;
	const struct user_entries *all;
	const struct user_entry
		*user_entries; /* of the process's first thread, in order; never none */
	size_t user_entry_count;
};

/*
 * Adds exec marks, provided that the trace allows just one reading. @last is the process's last
 * exec within the fragment. False when memory runs out.
 */
bool exec_match_mark(const struct exec_match *match, const struct exec *last);
