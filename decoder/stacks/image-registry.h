/* SPDX-License-Identifier: Apache-2.0 */
/* The code that ran in several captures. Images of one build become one entry. */
#pragma once

#include <cstrace/capture.h>

#include "common/util/array.h"
#include "common/util/error.h"
#include "common/util/hash-map.h"
#include "decoder/image/unwind-index.h"

struct filtered_image {
	const struct cst_capture *capture;
	const struct cst_image *image;
};

struct registered_image {
	const struct cst_image *image; /* the first of its build */
	struct unwind_index unwind_index;
	ARRAY(size_t) captures; /* in which it ran, counting from 0 */
	const struct cst_image *namesake; /* another build, that earlier captures ran instead */
	bool is_whole; /* some capture traced it with no address filter */
	ARRAY(struct filtered_image) filtered;
};

/* A zeroed one is empty. */
struct image_registry {
	ARRAY(struct registered_image) images; /* in order of first execution */
	size_t capture_count;
	const struct cst_capture *capture; /* the one being read */
	bool needs_capture; /* an entry points into it, so it must outlive the registry */
	struct hash_map indexes; /* by image of that capture */
};

void image_registry_start_capture(struct image_registry *registry,
				  const struct cst_capture *capture);
/* After this the capture may be freed, unless @needs_capture says otherwise. */
void image_registry_end_capture(struct image_registry *registry);
/* Notes that @image ran in the present capture, if one has started. Returns its index, or -1. */
int image_registry_add(struct image_registry *registry, const struct cst_image *image,
		       struct cst_error **error);
bool image_registry_ran_in(const struct registered_image *entry, size_t capture);
/* False if address filters kept @offset of image @index out of every capture. */
bool image_registry_covers(const struct image_registry *registry, uint32_t index, uint64_t offset);
void image_registry_release(struct image_registry *registry);
