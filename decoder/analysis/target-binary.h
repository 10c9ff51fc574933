/* SPDX-License-Identifier: Apache-2.0 */
/* The one program or library that coverage or a compiler's profile is about. */
#pragma once

#include <cstrace/image.h>
#include <cstrace/registry.h>

#include "common/util/error.h"

/* A zeroed one is not chosen yet. */
struct target_binary {

	const struct cst_image *named; /* the file that the user gave, or NULL */
	const struct cst_image *image; /* as it ran; offsets are within this */
	uint32_t index; /* of @image in the registry */
};

int target_binary_name(struct target_binary *target, const char *path, struct cst_error **error);
/* Whether @image is the build that was named. */
bool target_binary_is(const struct target_binary *target, const struct cst_image *image);
/*
 * Finds the named file among those that ran, or else the program that @capture traced. Fails with
 * CST_ERROR_EMPTY if none of its code ran.
 */
int target_binary_choose(struct target_binary *target, const struct cst_registry *registry,
			 const struct cst_capture *capture, struct cst_error **error);
void target_binary_release(struct target_binary *target);
#define cleanup_target_binary __attribute__((cleanup(target_binary_release)))

/* For messages. */
static inline const char *target_binary_title(const struct target_binary *target)
{
	return target->named ? cst_image_path(target->named) : cst_image_name(target->image);
}
