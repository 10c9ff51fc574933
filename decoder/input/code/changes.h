/* SPDX-License-Identifier: Apache-2.0 */
/* Brings a capture's code log, jitdumps and perf maps into its history of address spaces. */
#pragma once

#include "common/format/code-log.h"
#include "decoder/process/process-table.h"

struct cst_capture;

typedef ARRAY(struct code_entry) code_entries;

/* A zeroed one has no changes. */
struct code_changes {
	code_entries entries; /* of the log, and then of the jitdumps */
	code_entries watch; /* those of the log that say how code was watched */
	uint64_t log_size;
	int64_t clock_offset; /* takes CLOCK_MONOTONIC to the capture's moments */
	bool knows_clock;
	history_log events; /* what @overlay replays */
	struct code_overlay overlay;
};

/* Call it once the capture's history is whole, and before its process table is made. */
int code_changes_read(struct cst_capture *capture, struct cst_error **error);
/* Lays the entries, as they are now, over the capture's process table. */
int code_changes_apply(struct cst_capture *capture, struct cst_error **error);
void code_changes_free(struct code_changes *changes);
