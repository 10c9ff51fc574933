/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Takes the trace hardware for one recording and gives it back as it was. Both back ends need
 * this, since a perf run also overwrites the settings that sysfs shows.
 */
#pragma once

#include <cstrace/unit.h>

#include "daemon/plan/plan.h"

struct backend_methods;
struct trace_path;

struct trace_path_options {
	const char *root; /* NULL for "/" */
	const char *program; /* the file that filters without @FILE refer to, or NULL */
	pid_t hidden_thread; /* sysfs keeps it out of the trace if a comparator is spare; or 0 */
	bool is_service;
};

/*
 * Takes the lock, undoes what a killed run left, resolves the filters, plans, proves the plan with
 * a test trace, saves the state and holds off deep idle. For sysfs it also programs every device
 * and reads it back. @request must outlive the trace path.
 */
struct trace_path *trace_path_open(const struct request *request,
				   const struct trace_path_options *options,
				   struct cst_error **error);
/* Stops, restores, unlocks and frees, even when it fails. Close perf events and sinks first. */
int trace_path_close(struct trace_path *trace_path, struct cst_error **error);

/* Once a sink has run, its size in the plan is what the kernel granted. */
const struct plan *trace_path_plan(const struct trace_path *trace_path);
const struct backend_methods *trace_path_methods(const struct trace_path *trace_path);
/* Asks the driver to give the plan's sink @index its planned size, if that is an ETR's setting. */
int trace_path_offer_size(const struct trace_path *trace_path, size_t index,
			  struct cst_error **error);
/* Corrects the plan: that sink can have no more than @size. A @size of 0 says nothing. */
void trace_path_note_size(struct trace_path *trace_path, size_t index, uint64_t size);
/* The root directory, for the functions of daemon/hw. */
int trace_path_root(const struct trace_path *trace_path);

/*
 * The registers of the plan's source @index. Under sysfs they are read from the running unit, so
 * they are whole after the first trace_path_start(). Under perf, TRCCONFIGR is what the driver
 * makes of the plan, and the trace ID is the fixed one of kernels that send no AUX_OUTPUT_HW_ID
 * record.
 */
const struct cst_unit *trace_path_unit(const struct trace_path *trace_path, size_t index);

/*
 * For sysfs: these enable and disable every source, and do nothing if that is already so. Each
 * start empties the sinks and begins with a sync; it passes over CPUs that have gone offline.
 * It also puts start and stop filters back in their first state.
 */
int trace_path_start(struct trace_path *trace_path, struct cst_error **error);
int trace_path_stop(struct trace_path *trace_path, struct cst_error **error);

/* For sysfs: whether the next start leaves the filters out. True if that is a change. */
bool trace_path_lift_filters(struct trace_path *trace_path, bool is_lifted);

/*
 * Tell this of each executable mapping of the traced process. True if a filter moved under sysfs:
 * the next trace_path_start() programs it, so stop, drain and start before that code runs.
 */
bool trace_path_note_mapping(struct trace_path *trace_path, const char *path, uint64_t address,
			     uint64_t size, uint64_t offset);

/*
 * Sets a CST_ERROR_EMPTY that says why source @index may have traced nothing, with the next step
 * as its hint. Call it before trace_path_close(). Returns -1.
 */
int trace_path_explain_silence(const struct trace_path *trace_path, size_t index,
			       struct cst_error **error);

static inline void trace_path_abandon(struct trace_path *trace_path)
{
	trace_path_close(trace_path, NULL);
}

DEFINE_CLEANUP(struct trace_path *, trace_path_abandon)
