/* SPDX-License-Identifier: Apache-2.0 */
/* A capture while it is being written: its trace, its copies of code, and its manifest. */
#pragma once

#include "daemon/process/kernel-text.h"
#include "daemon/process/process-tracker.h"
#include "daemon/session/session.h"
#include "daemon/session/trace-batch.h"

struct store {
	const struct plan *plan;
	struct capture_dir *dir;
	struct manifest manifest;
	struct spool spool;
	struct hash_map images; /* from a code file's ID to its index in the manifest */
	size_t missing_images;
	bool omits_user_code; /* and has only its build IDs */
};

struct store *store_begin(const struct session_output *output, const struct plan *plan,
			  struct cst_error **error);
/* Removes what was not committed. */
void store_free(struct store *store);

int store_add_batch(struct store *store, const struct trace_batch *batch, struct cst_error **error);
/* Cuts a ring back to one bufferful if it has grown past @slack of them. */
int store_trim_ring(struct store *store, uint64_t slack, struct cst_error **error);
/* Copies a file now, before anyone can write over it. */
int store_add_file(struct store *store, const struct code_file *file, struct cst_error **error);
/* Each puts a file that recalls @path among the images, and gives its @name as a new string. */
int store_write_file(struct store *store, const char *path, const void *bytes, size_t size,
		     char **name, struct cst_error **error);
/* Leaves *@name NULL if there is no room. */
int store_copy_file(struct store *store, int from, const char *path, char **name,
		    struct cst_error **error);
/* With @has_parent, the store also gets the parent, so what was inherited is left out. */
int store_process(struct store *store, const struct process_tracker *tracker,
		  const struct tracked_process *process, bool has_parent, struct cst_error **error);
int store_kernel(struct store *store, const struct kernel_text *text, struct cst_error **error);
/* Adds the sources, fragments, filters and pauses. Call it once all else is in. */
int store_finish(struct store *store, const struct collector *collector, const window_list *pauses,
		 struct cst_error **error);
