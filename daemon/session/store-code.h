/* SPDX-License-Identifier: Apache-2.0 */
/* Adds to a capture the code that no file holds. */
#pragma once

#include "daemon/code/code-watch.h"
#include "daemon/code/kernel-watch.h"
#include "daemon/session/store.h"

struct code_sources {
	const struct process_tracker *tracker;
	struct code_watch *user; /* or NULL */
	struct kernel_watch *kernel; /* or NULL */
	int root;
};

/* Call it once the processes are in the store. It takes the code of those, and of no other. */
int store_changed_code(struct store *store, const struct code_sources *sources,
		       struct cst_error **error);
