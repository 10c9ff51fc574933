/* SPDX-License-Identifier: Apache-2.0 */
/* The one program or library that coverage or a compiler's profile is about. */
#pragma once

#include "decoder/analysis/catalog.h"
#include "decoder/image/image.h"

/* A zeroed one is not chosen yet. */
struct subject {
	struct image_set *files; /* holds @named */
	const struct cst_image *named; /* the file that the user gave, or NULL */
	const struct cst_image *image; /* as it ran; offsets are within this */
	uint32_t index; /* of @image in the catalog */
};

int subject_name(struct subject *subject, const char *path, struct cst_error **error);
/* Whether @image is the build that was named. */
bool subject_is(const struct subject *subject, const struct cst_image *image);
/*
 * Finds the named file among those that ran, or else the program that @capture traced. Fails with
 * CST_ERROR_EMPTY if none of its code ran.
 */
int subject_choose(struct subject *subject, const struct catalog *catalog,
		   const struct cst_capture *capture, struct cst_error **error);
void subject_release(struct subject *subject);
#define cleanup_subject __attribute__((cleanup(subject_release)))

/* For messages. */
static inline const char *subject_title(const struct subject *subject)
{
	return subject->named ? cst_image_path(subject->named) : cst_image_name(subject->image);
}
