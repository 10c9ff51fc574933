/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What the commands that read captures share. Each goes:
 *
 *	argp_parse(), with reading_argp as a child whose input is a zeroed struct reading_options
 *	terminal_open(), reading_open(), reading_pump(), write the result, terminal_close()
 *	status = error ? reading_fail(error) : reading_finish(&reading);
 *	reading_close(), reading_options_release()
 */
#pragma once

#include <cstrace/decoder.h>
#include <cstrace/index.h>
#include <cstrace/source.h>

#include "cli/command.h"
#include "cli/terminal.h"
#include "common/util/array.h"
#include "decoder/analysis/caveats.h"
#include "decoder/analysis/passes.h"

typedef ARRAY(int32_t) number_list;

struct reading_options {
	/* Set this before parsing to take several. With none given, DEFAULT_CAPTURE is added. */
	bool takes_many_captures;
	ARRAY(const char *) paths;
	bool shows_messages; /* so that their gaps count along with those in the instructions */
	bool needs_no_decoder; /* for work on the trace bytes alone */

	struct cst_capture_options capture; /* complete once parsing ends */
	struct cst_decoder_options decoder;
	struct terminal_options terminal;
	/* Set these before parsing: the command has a use for --function alone, or for two calls.
	 */
	bool takes_function_alone, takes_two_calls;
	const char *function; /* a pattern, or NULL */
	const char *default_function; /* where an argument of the command stands in for it */
	uint64_t calls[2]; /* as cst_index_find_call() takes them; 0 for none */
	bool is_strict;
	bool has_time_in_ticks, has_time_in_seconds; /* how --time was written */

	/* What @capture points into. */
	ARRAY(struct cst_image_option) images;
	ARRAY(const char *) image_dirs;
	ARRAY(const char *) registers;
	number_list pids, tids, cpus;
	struct cst_unit unit;
	ARRAY(struct cst_trace_id_option) trace_ids;
};

/* Takes the shared options, and the CAPTURE arguments. Its keys start at 0x1000. */
extern const struct argp reading_argp;
void reading_options_release(struct reading_options *options);

/* One capture. */
struct reading {
	struct passes passes; /* comes first */
	const struct reading_options *options;
	struct terminal *terminal; /* shows the progress; may be NULL */
	const char *path;
	struct cst_capture *capture;
	struct cst_decoder *decoder;
	struct cst_function_set *functions; /* what --function names, or NULL */
	struct cst_index *index; /* NULL until it is needed */
	const struct cst_call *call; /* what every decoder is narrowed to, or NULL */
	const uint64_t *tail_bytes; /* NULL, or as in cst_decoder_options */
	struct cst_totals totals; /* without a decoder, the job may fill these */
	enum subject subject; /* of the result; the job may change it */
	size_t warnings_said;
	bool has_been_read; /* so its totals mean something */
	bool has_listed_faults; /* the output named the bad images, so the ending need not */
};

/* Opens the capture, prints its warnings and makes a decoder, which has read nothing yet. */
int reading_open(struct reading *reading, const struct reading_options *options, const char *path,
		 struct terminal *terminal, struct cst_error **error);
/* The same for the second of two calls. */
int reading_open_second(struct reading *reading, const struct reading_options *options,
			const char *path, struct terminal *terminal, struct cst_error **error);
/* Another decoder like the reading's, for the caller to free. */
struct cst_decoder *reading_new_decoder(const struct reading *reading, struct cst_error **error);
/* Replaces the decoder with one that has read nothing yet. */
int reading_restart(struct reading *reading, struct cst_error **error);
/* False if the part that the options select may stop short of a crash. */
bool reading_reaches_end(const struct reading *reading);
/* Hands every batch to @consume, or with NULL only counts. */
int reading_pump(struct reading *reading, record_consumer *consume, void *consumer,
		 struct cst_error **error);
/* Fails if writing @output would destroy the capture, an image, or a file named in an option. */
int reading_check_output(const struct reading *reading, const char *output,
			 struct cst_error **error);
/* Says what was lost, or why nothing came, and returns the exit status. */
int reading_finish(const struct reading *reading);
/* Prints @error, unless it is a closed pipe, and returns the exit status for its code. */
int reading_fail(const struct cst_error *error);
/* Accepts a zeroed one. */
void reading_close(struct reading *reading);

/* Writes to reading->terminal->out. */
typedef int reading_job(struct reading *reading, void *context, struct cst_error **error);
/* All the steps after parsing, for a command with one capture. Returns the exit status. */
int reading_run(struct reading_options *options, reading_job *job, void *context);

/* Warns that none of the code that ran has lines. */
void say_no_lines(const struct cst_lines *lines);
/* That, or that @missing and every other source file could not be read. Either may be NULL. */
void say_if_no_source(const struct cst_lines *lines, const char *missing);
