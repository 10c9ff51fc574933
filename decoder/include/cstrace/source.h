/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Source lines from DWARF, in an image or its separate debug file. These functions alone need
 * libdw, so they are in a library of their own, libcstrace-source.
 */
#pragma once

#include <cstrace/image.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For one thread at a time. It may serve the images of several captures, which must outlive it. */
struct cst_lines;

/* The strings are untrusted, and live as long as the cst_lines. Equal files are one pointer. */
struct cst_line {
	const char *function; /* the linkage name where there is one, not demangled; or NULL */
	const char *file; /* joined to the compilation directory; or NULL */
	uint32_t line; /* 0 where the compiler names none */
	uint32_t function_line; /* where the function is declared, or 0 */
	uint32_t discriminator;
};

/* Fails with CST_ERROR_UNSUPPORTED in a build that was configured with --disable-analysis. */
struct cst_lines *cst_lines_new(struct cst_error **error);
void cst_lines_free(struct cst_lines *lines);

/*
 * The innermost file, line and discriminator of the instruction at @offset, without the function.
 * Here and in cst_lines_frames(), @lines or @image may be NULL, which finds nothing.
 */
bool cst_lines_find(struct cst_lines *lines, const struct cst_image *image, uint64_t offset,
		    struct cst_line *line);
/*
 * Gives the count of frames, innermost first, or 0 if there is no line. Frame 0 holds the
 * instruction's own line, and each later one the call at which the one before it was inlined.
 * @frames is lent until the next call.
 */
size_t cst_lines_frames(struct cst_lines *lines, const struct cst_image *image, uint64_t offset,
			const struct cst_line **frames);

/* Whether any lookup so far has found a line. */
bool cst_lines_were_found(const struct cst_lines *lines);
/* Why some image's DWARF could not be read, with the next step; or NULL. */
const char *cst_lines_obstacle(const struct cst_lines *lines);

#define CST_NO_SCOPE UINT32_MAX

/* A function, or one inlined copy of a function. */
struct cst_scope {
	uint64_t entry; /* a link address */
	uint32_t caller; /* the scope into which it was inlined, or CST_NO_SCOPE */
	/* Where it is declared. The function is NULL if the linker kept another unit's copy. */
	struct cst_line heading;
	struct cst_line call_site; /* of an inlined one */
};

/* Instructions that come from one line. */
struct cst_line_row {
	uint64_t address, size; /* a link address; the size is 0 where the next row has the same */
	const char *file;
	uint32_t line;
	uint32_t scope; /* the innermost, or CST_NO_SCOPE */
	bool starts_statement;
};

/* All that one compilation unit says of the code that is in the image, whether or not it ran. */
struct cst_compile_unit {
	const struct cst_line_row *rows;
	const struct cst_scope *scopes;
	size_t row_count, scope_count;
};

/* Whether @image has DWARF that can be read. */
bool cst_lines_describe(struct cst_lines *lines, const struct cst_image *image);
/* Lends unit @index of @image until the next call. Returns 1, 0 past the end, or -1. */
int cst_lines_unit(struct cst_lines *lines, const struct cst_image *image, size_t index,
		   const struct cst_compile_unit **unit, struct cst_error **error);

#ifdef __cplusplus
}
#endif
