/* SPDX-License-Identifier: Apache-2.0 */
/* Where two runs first part. Threads pair off in the order of their creation. */
#pragma once

#include "decoder/analysis/course.h"

struct parting {
	struct course runs[2];
	ARRAY(struct course_thread *) threads[2]; /* those that ran anything, in pairs */
	size_t differing; /* pairs */
};

/* After COURSE_DIGEST: pairs the threads, and says which chunks COURSE_LIST is to list. */
int parting_find_chunks(struct parting *parting, struct cst_error **error);
/* After COURSE_LIST, if any pair differs: sets the scenes for COURSE_SCENE. */
void parting_find_position(struct parting *parting);
/* Leaves it zeroed. */
void parting_release(struct parting *parting);
