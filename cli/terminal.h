/* SPDX-License-Identifier: Apache-2.0 */
/* Standard output. On a terminal it has colour, a pager and a progress bar; in a pipe, none. */
#pragma once

#include <sys/types.h>

#include "decoder/output/writer.h"

enum colour_choice { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER };

struct terminal_options {
	enum colour_choice colour;
	bool no_pager;
};

struct terminal {
	struct writer out; /* comes first; the pager starts when the first text leaves this */
	pid_t pager;
	bool is_live; /* every batch is passed on at once */
	bool wants_pager, may_show_progress, shows_progress;
	uint64_t next_update_time, first_progress_time;
};

/* From here on, a closed pipe is an EPIPE error and not a signal. */
int terminal_open(struct terminal *terminal, const struct terminal_options *options,
		  struct cst_error **error);
/* Flushes, and waits for the pager. Call it before any last message; twice does no harm. */
int terminal_close(struct terminal *terminal, struct cst_error **error);

/* For input that may keep it waiting: no pager, no bar, and no text held back. */
void terminal_go_live(struct terminal *terminal);

/* Whether it is time for terminal_update(). */
bool terminal_is_due(const struct terminal *terminal);
/* Passes on output that comes slowly, and draws the bar once the work has proved long. */
void terminal_update(struct terminal *terminal, double fraction);
void terminal_clear_progress(struct terminal *terminal);
