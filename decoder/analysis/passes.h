/* SPDX-License-Identifier: Apache-2.0 */
/* A capture that an analysis can read as often as it needs. The command supplies the reading. */
#pragma once

#include <cstrace/decoder.h>

#include "common/util/error.h"

/* Returns 0 to go on, 1 to stop early, or -1. */
typedef int record_consumer(void *consumer, const struct cst_record *records, size_t count,
			    struct cst_error **error);

struct passes {
	/* Gives a decoder that has read nothing yet, in place of the last. @tail_bytes may be NULL.
	 */
	struct cst_decoder *(*restart)(struct passes *passes, const uint64_t *tail_bytes,
				       struct cst_error **error);
	/* Hands the rest of that decoder's records to @consume. */
	int (*pump)(struct passes *passes, record_consumer *consume, void *consumer,
		    struct cst_error **error);
};
