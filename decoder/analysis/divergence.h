/* SPDX-License-Identifier: Apache-2.0 */
/* Where two runs first part. Threads pair off in the order of their creation. */
#pragma once

#include "decoder/analysis/flow-digest.h"

struct divergence {
	struct flow_digest runs[2];
	ARRAY(struct digest_thread *) threads[2]; /* those that ran anything, in pairs */
	size_t differing; /* pairs */
};

/* After PASS_DIGEST: pairs the threads, and says which chunks PASS_LIST is to list. */
int divergence_find_chunks(struct divergence *divergence, struct cst_error **error);
/* After PASS_LIST, if any pair differs: sets the divergence sites for PASS_SITE. */
void divergence_find_position(struct divergence *divergence);
/* Leaves it zeroed. */
void divergence_release(struct divergence *divergence);
