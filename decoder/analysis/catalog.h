/* SPDX-License-Identifier: Apache-2.0 */
/* The code that ran in several captures. Images of one build become one entry. */
#pragma once

#include <cstrace/capture.h>

#include "common/array.h"
#include "common/error.h"
#include "common/hash-map.h"
#include "decoder/analysis/unwind-index.h"

struct filtered_image {
	const struct cst_capture *capture;
	const struct cst_image *image;
};

struct catalog_image {
	const struct cst_image *image; /* the first of its build */
	struct unwind_index unwind_index;
	ARRAY(size_t) captures; /* in which it ran, counting from 0 */
	const struct cst_image *namesake; /* another build, that earlier captures ran instead */
	bool is_whole; /* some capture traced it with no address filter */
	ARRAY(struct filtered_image) filtered;
};

/* A zeroed one is empty. */
struct catalog {
	ARRAY(struct catalog_image) images; /* in order of first execution */
	size_t capture_count;
	const struct cst_capture *capture; /* the one being read */
	bool needs_capture; /* an entry points into it, so it must outlive the catalog */
	struct hash_map indexes; /* by image of that capture */
};

void catalog_start_capture(struct catalog *catalog, const struct cst_capture *capture);
/* After this the capture may be freed, unless @needs_capture says otherwise. */
void catalog_end_capture(struct catalog *catalog);
/* Notes that @image ran in the present capture, if one has started. Returns its index, or -1. */
int catalog_add(struct catalog *catalog, const struct cst_image *image, struct cst_error **error);
bool catalog_ran_in(const struct catalog_image *entry, size_t capture);
/* False if address filters kept @offset of image @index out of every capture. */
bool catalog_covers(const struct catalog *catalog, uint32_t index, uint64_t offset);
void catalog_release(struct catalog *catalog);
