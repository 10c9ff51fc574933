/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The code that gdb is told of: what one process has mapped. It starts from the capture's list, and
 * wherever the trace runs other code than that, the trace wins.
 */
#pragma once

#include "cli/gdb/playback.h"

/* Bytes that the program cannot have changed. */
struct constant_span {
	uint64_t address, size, offset;
	bool holds_data_too; /* so only its functions are constant */
};

struct placed_image {
	struct cst_mapping mapping;
	uint64_t bias; /* from link addresses to the process's */
	ARRAY(struct constant_span) spans;
};

/* A zeroed one is empty. */
struct code_view {
	ARRAY(struct placed_image) images;
	struct runner owner; /* with a thread of 0 until it has been filled */
	uint32_t version; /* changes with any image */
	uint32_t names_version; /* changes with the images that have symbols for gdb */
};

void code_view_release(struct code_view *view);
/* Makes the view fit the present moment. */
int code_view_follow(struct code_view *view, struct playback *playback, struct cst_error **error);
/* Whether gdb would have to load other symbols before it met the range in @sighting. */
bool code_view_lacks(const struct code_view *view, const struct found_record *sighting);
/* Where the byte at @offset of @image lies, or 0. */
uint64_t code_view_address_of(const struct code_view *view, const struct cst_image *image,
			      uint64_t offset);
/* Lends the constant bytes at @address and sets their count, or gives NULL. */
const uint8_t *code_view_bytes(const struct code_view *view, uint64_t address, uint64_t *size);

/* Whether the image is a file that gdb can load as it is. */
bool image_suits_gdb(const struct cst_image *image);
bool image_has_names(const struct cst_image *image);
