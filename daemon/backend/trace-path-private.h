/* SPDX-License-Identifier: Apache-2.0 */
/* The inside of a trace path, for the files that implement trace-path.h. */
#pragma once

#include "daemon/backend/backend.h"
#include "daemon/backend/trace-path.h"
#include "daemon/backend/undo.h"
#include "daemon/hw/lock.h"

struct trace_path_source {
	struct cst_unit unit;
	bool is_enabled;
	bool is_verified; /* its registers have been read while it ran */
};

struct trace_path {
	struct topology *topology;
	struct lock lock;
	struct hardware_state hardware;
	filter_list filters;
	struct plan plan;
	undo_log found;
	struct trace_path_source *sources; /* as the plan's */
	pid_t hidden_thread;
	int idle_hold;
	bool is_running, filters_have_moved, are_filters_lifted;
};

/* The back ends' methods. */
int trace_path_program_sysfs(struct trace_path *trace_path, struct cst_error **error);
int trace_path_verify_sysfs(struct trace_path *trace_path, struct cst_error **error);
int trace_path_undo_sysfs(struct trace_path *trace_path, struct cst_error **error);
int trace_path_program_perf(struct trace_path *trace_path, struct cst_error **error);
int trace_path_verify_perf(struct trace_path *trace_path, struct cst_error **error);

/* Writes @found to the undo file, and puts it back. */
int trace_path_save(const struct trace_path *trace_path, struct cst_error **error);
int trace_path_restore(struct trace_path *trace_path, struct cst_error **error);
/* Clears the flags of sinks that would take the trace instead. */
int trace_path_clear_sinks(const struct trace_path *trace_path, struct cst_error **error);
/* Notes the trace ID of source @index, which is enabled, and gives its TRCCONFIGR. */
int trace_path_read_running(struct trace_path *trace_path, size_t index, uint32_t *config,
			    struct cst_error **error);
