/* SPDX-License-Identifier: Apache-2.0 */
/* The inside of a registry, which the call stacks share. */
#pragma once

#include <cstrace/registry.h>

#include "common/util/array.h"
#include "common/util/error.h"
#include "common/util/hash-map.h"
#include "decoder/image/unwind-index.h"

struct filtered_image {
	const struct cst_capture *capture;
	const struct cst_image *image;
};

struct registered_image {
	struct cst_registry_entry public;
	struct unwind_index unwind_index;
	ARRAY(size_t) captures; /* those in which it ran */
	bool is_whole; /* some capture traced it with no address filter */
	ARRAY(struct filtered_image) filtered;
};

struct cst_registry {
	ARRAY(struct registered_image) images;
	size_t capture_count;
	const struct cst_capture *capture; /* the one being read */
	bool needs_capture; /* an entry points into that capture */
	struct hash_map indexes; /* by image of that capture */
};
