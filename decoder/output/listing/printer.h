/* SPDX-License-Identifier: Apache-2.0 */
/* Writes a decoder's records as text, in one of several formats. */
#pragma once

#include <cstrace/decoder.h>
#include <cstrace/source.h>

#include "decoder/output/writer.h"

struct printer;
struct text_format;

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

/* A frame of a call stack. */
struct printed_frame {
	const struct cst_image *image; /* NULL if it is no code, but such as an exception */
	uint64_t offset;
	const char *name; /* a constant, for one without an image */
};

#define PARTIAL_STACK_NOTE                                                                         \
	"callers from earlier in the trace are left out; --full-stack reads it all"

/* @is_partial says that outer frames may be missing because earlier trace was not read. */
void printer_stack(struct printer *printer, size_t source, const struct printed_frame *frames,
		   size_t count, bool is_partial);
