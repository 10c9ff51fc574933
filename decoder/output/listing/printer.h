/* SPDX-License-Identifier: Apache-2.0 */
/* Writes a decoder's records as text, in one of several formats. */
#pragma once

#include <cstrace/decoder.h>
#include <cstrace/source.h>
#include <cstrace/stacks.h>

#include "decoder/output/writer.h"

struct printer;
struct text_format;
struct fields;

extern const struct text_format listing_format, ranges_format, branches_format, jsonl_format;

/* All of these must outlive the printer. */
struct printer_options {
	const struct text_format *format;
	struct writer *out;
	const struct cst_capture *capture;
	const struct cst_decoder *decoder;
	struct cst_lines *lines; /* NULL to show no source */
	const char *source_dir; /* where else the source files may be; or NULL */
};

struct printer *printer_new(const struct printer_options *options, struct cst_error **error);
void printer_free(struct printer *printer);
DEFINE_CLEANUP(struct printer *, printer_free)

/* Each takes all or part of a batch. Failures stick to the writer. */
void printer_show(struct printer *printer, const struct cst_record *records, size_t count);
/* The context and time that these set are shown later, when they come to matter. */
void printer_hide(struct printer *printer, const struct cst_record *records, size_t count);
/* Shows only the last @count instructions of a range. Once for each source, at most. */
void printer_show_end(struct printer *printer, const struct cst_record *range, unsigned int count);

/* Writes what was waiting for more records. */
void printer_finish(struct printer *printer);

/* If source text was wanted and no file could be read, the first one. Otherwise NULL. */
const char *printer_missing_source(const struct printer *printer);

struct printed_stack {
	const struct cst_thread *thread;
	const struct cst_frame *frames; /* the innermost first */
	size_t count;
	bool is_partial; /* outer frames may be missing, because earlier trace was not read */
	const char *signal; /* the one that killed this thread, "" for another death, or NULL */
};

#define PARTIAL_STACK_NOTE                                                                         \
	"callers from earlier in the trace are left out; --full-stack reads it all"

/* Any other line that is no record. */
void printer_notice(struct printer *printer, size_t source, const struct fields *fields);
void printer_stack(struct printer *printer, size_t source, const struct printed_stack *stack);
/* This exception of the next batch killed its thread with @signal. NULL for none. */
void printer_mark_fatal(struct printer *printer, const struct cst_record *exception,
			const char *signal);
