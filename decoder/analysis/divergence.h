/* SPDX-License-Identifier: Apache-2.0 */
/* Where two runs first part. Threads pair off in the order of their creation. */
#pragma once

#include "decoder/analysis/flow-digest.h"
#include "decoder/analysis/passes.h"

struct divergence {
	struct flow_digest runs[2];
	struct passes *passes[2];
	ARRAY(struct digest_thread *) threads[2]; /* those that ran anything, in pairs */
	size_t differing; /* pairs */
};

/* Reads run @side for its digest. Both runs take the same @registry and @scope. */
int divergence_digest(struct divergence *divergence, int side, struct passes *passes,
		      struct cst_registry *registry, const struct digest_scope *scope,
		      struct cst_error **error);
/* After both digests: pairs the threads and, if any pair differs, reads on to find each run's site.
 */
int divergence_find(struct divergence *divergence, struct cst_error **error);
/* Leaves it zeroed. */
void divergence_release(struct divergence *divergence);
