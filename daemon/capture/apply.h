/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Takes the trace hardware for one recording and gives it back as it was. Both back ends need
 * this, since a perf run also overwrites the settings that sysfs shows.
 */
#pragma once

#include <cstrace/unit.h>

#include "daemon/capture/plan.h"

struct tracer;

struct tracer_options {
	const char *root; /* NULL for "/" */
	const char *program; /* the file that filters without @FILE refer to, or NULL */
	pid_t hidden_thread; /* sysfs keeps it out of the trace if a comparator is spare; or 0 */
	bool is_service;
};

/*
 * Takes the lock, undoes what a killed run left, resolves the filters, plans, saves the state and
 * holds off deep idle. For sysfs it also programs every device and reads it back. Nothing is
 * traced yet. @request must outlive the tracer.
 */
struct tracer *tracer_open(const struct request *request, const struct tracer_options *options,
			   struct cst_error **error);
/* Stops, restores, unlocks and frees, even when it fails. Close perf events and sinks first. */
int tracer_close(struct tracer *tracer, struct cst_error **error);

/* After tracer_start() under sysfs, each sink's size is what the kernel granted. */
const struct plan *tracer_plan(const struct tracer *tracer);
/* The root directory, for the functions of daemon/hw. */
int tracer_root(const struct tracer *tracer);

/*
 * The registers of the plan's source @index. Under sysfs they are read from the running unit, so
 * they are whole after the first tracer_start(). Under perf, TRCCONFIGR is what the driver makes
 * of the plan, and the trace ID is the fixed one of kernels that send no AUX_OUTPUT_HW_ID record.
 */
const struct cst_unit *tracer_unit(const struct tracer *tracer, size_t index);

/*
 * For sysfs: these enable and disable every source, and do nothing if that is already so. Each
 * start empties the sinks and begins with a sync; it passes over CPUs that have gone offline.
 * It also puts start and stop filters back in their first state.
 */
int tracer_start(struct tracer *tracer, struct cst_error **error);
int tracer_stop(struct tracer *tracer, struct cst_error **error);

/*
 * Tell this of each executable mapping of the traced process. True if a filter moved under sysfs:
 * the next tracer_start() programs it, so stop, drain and start before that code runs.
 */
bool tracer_note_mapping(struct tracer *tracer, const char *path, uint64_t address, uint64_t size,
			 uint64_t offset);

/*
 * Sets a CST_ERROR_EMPTY that says why source @index may have traced nothing, with the next step
 * as its hint. Call it before tracer_close(). Returns -1.
 */
int tracer_explain_silence(const struct tracer *tracer, size_t index, struct cst_error **error);

static inline void tracer_abandon(struct tracer *tracer)
{
	tracer_close(tracer, NULL);
}

DEFINE_CLEANUP(struct tracer *, tracer_abandon)
