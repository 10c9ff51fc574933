/* SPDX-License-Identifier: Apache-2.0 */
/* What the formats of `cstrace export` share. Each is a row of the table in export.c. */
#pragma once

#include "cli/reading.h"
#include "decoder/analysis/caveats.h"
#include "decoder/analysis/counts.h"
#include "decoder/analysis/dwt-profile.h"
#include "decoder/analysis/stacks.h"

struct export_options {
	struct reading_options reading;
	const struct export_format *format;
	const char *output; /* "-" for standard output */
	const char *binary; /* or NULL */
	enum cost_kind weight;
	uint64_t max_calls;
};

struct export_job {
	const struct export_options *options;
	struct writer *out; /* put in place only if the format succeeds */
	struct terminal terminal;
	ARRAY(struct reading) readings; /* those that the registry points into are still open */
	struct cst_registry *registry; /* its capture numbers index options->reading.paths */
	struct caveats caveats;
	struct dwt_profile
		*dwt; /* set by a format that can make do with this, if there are no instructions */
};

/* Reads the captures with one of the functions below, then writes to job->out. */
typedef int export_writer(struct export_job *job, struct cst_error **error);

/* The options that only some formats take. */
enum { TAKES_BINARY = 1 << 0, TAKES_WEIGHT = 1 << 1, TAKES_MAX_CALLS = 1 << 2 };

struct export_format {
	const char *name, *summary;
	export_writer *write;
	unsigned int takes;
	bool is_binary; /* no use on a terminal */
	/* In place of @write, for what is not one file of decoded trace. Returns the exit status.
	 */
	int (*run)(struct export_options *options);
};

/* @start and @end may be NULL. Each returns 0 or -1. */
struct export_reader {
	int (*start)(void *state, struct reading *reading, struct cst_error **error);
	record_consumer *feed;
	int (*end)(void *state, struct reading *reading, struct cst_error **error);
};

/*
 * Each of these reads every capture, and names those with gaps, with nothing, or of another
 * build. They fail if there was no instruction at all. Give job->registry to the analysis.
 */
int export_read(struct export_job *job, const struct export_reader *reader, void *state,
		struct cst_error **error);
int export_read_counts(struct export_job *job, struct counts *counts, struct cst_error **error);
int export_read_stacks(struct export_job *job, struct cst_stacks *stacks, struct cst_error **error);

/* Runs a format's @write. Returns the exit status. */
int export_run(const struct export_options *options);

export_writer export_trace_event, export_folded, export_flamegraph, export_callgrind;
export_writer export_lcov, export_autofdo, export_llvm, export_bolt, export_perf;
int export_snapshot(struct export_options *options);
