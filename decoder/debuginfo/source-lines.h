/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Source lines from DWARF, in an image or its separate debug file. Without HAVE_ANALYSIS,
 * source_lines_new() fails.
 */
#pragma once

#include <cstrace/capture.h>

#include "common/util/error.h"

/* For one thread at a time. It may serve the images of several captures, which must outlive it. */
struct source_lines;

/* The strings are untrusted, and live as long as the source_lines. Equal files are one pointer. */
struct source_frame {
	const char *function; /* the linkage name where there is one, not demangled; or NULL */
	const char *file; /* joined to the compilation directory; or NULL */
	uint32_t line; /* 0 where the compiler names none */
	uint32_t function_line; /* where the function is declared, or 0 */
	uint32_t discriminator;
};

/* Each image finds its own debug file. */
struct source_lines *source_lines_new(struct cst_error **error);
void source_lines_free(struct source_lines *lines);
DEFINE_CLEANUP(struct source_lines *, source_lines_free)

/*
 * The innermost file, line and discriminator of the instruction at @offset; no function. Here and
 * in source_lines_frames(), @lines may be NULL, which finds nothing.
 */
bool source_lines_find(struct source_lines *lines, const struct cst_image *image, uint64_t offset,
		       struct source_frame *frame);
/*
 * Gives the count of frames, innermost first, or 0 if there is no line. Frame 0 holds the
 * instruction's own line, and each later one the call at which the one before it was inlined.
 * @frames is lent until the next call.
 */
size_t source_lines_frames(struct source_lines *lines, const struct cst_image *image,
			   uint64_t offset, const struct source_frame **frames);

/* Whether any lookup so far has found a line. */
bool source_lines_were_found(const struct source_lines *lines);
/* Why some image's DWARF could not be read, with the next step; or NULL. */
const char *source_lines_obstacle(const struct source_lines *lines);

#ifdef HAVE_ANALYSIS
#include "decoder/debuginfo/debug-info.h"

/* For walking all of an image's DWARF. NULL if it has none. */
struct debug_info *source_lines_info(struct source_lines *lines, const struct cst_image *image);
/* Joins a file name from DWARF to @directory, without "." or "..". NULL when memory runs out. */
const char *source_lines_path(struct source_lines *lines, const char *directory, const char *file);
/* The path, as in a frame, of file @index of the table of @root, which @unit uses; or NULL. */
const char *source_lines_unit_file(struct source_lines *lines, const struct debug_unit *unit,
				   Dwarf_Die *root, uint64_t index);
/* Where the call stands that @inlined replaced; no function. */
struct source_frame source_lines_call_site(struct source_lines *lines, struct debug_unit *unit,
					   Dwarf_Die *inlined);
#endif
