/* SPDX-License-Identifier: Apache-2.0 */
/* A capture while it is being written: its trace, its copies of code, and its manifest. */
#pragma once

#include "daemon/backend/collector.h"
#include "daemon/process/kernel-text.h"
#include "daemon/process/process-tracker.h"
#include "daemon/session/session.h"

struct store {
	const struct plan *plan;
	struct capture_dir *dir;
	struct manifest manifest;
	struct spool spool;
	struct hash_map images; /* from a code file's ID to its index in the manifest */
	uint32_t next_file; /* store_new_files() has seen those before it */
	size_t missing_images;
	uint64_t drain_time;
	bool omits_user_code; /* and has only its build IDs */
};

struct store *store_begin(const struct session_output *output, const struct plan *plan,
			  struct cst_error **error);
/* Removes what was not committed. */
void store_free(struct store *store);

/* Copies the files that are new since the last call, before anyone can write over them. */
int store_new_files(struct store *store, const struct code_files *files, struct cst_error **error);
/* With @has_parent, the store also gets the parent, so what was inherited is left out. */
int store_process(struct store *store, const struct process_tracker *tracker,
		  const struct tracked_process *process, bool has_parent, struct cst_error **error);
int store_kernel(struct store *store, const struct kernel_text *text, struct cst_error **error);
/* Adds the sources, fragments and filters. Call it once all else is in. */
int store_finish(struct store *store, const struct collector *collector, struct cst_error **error);
