/* SPDX-License-Identifier: Apache-2.0 */
/* Where threads enter user code within one fragment, read from the trace alone. */
#pragma once

#include "common/util/hash-map.h"
#include "decoder/input/capture.h"

/* An unbroken run of one thread's user code. */
struct user_entry {
	uint64_t address;
	uint64_t start; /* its place in the source's trace, as exec marks count it */
	uint64_t timestamp; /* the first one in it, or 0 */
	uint64_t return_address; /* of the exception that ended it, or 0 */
	int32_t tid;
	uint16_t source;
	bool is_64bit, ends_in_call;
};

struct user_entries {
	ARRAY(struct user_entry) list;
	bool lacks_start, has_holes; /* some are missing before the first, or anywhere */
	bool is_unusable; /* the follower might count the starts otherwise */
};

/* Appends the user entries of the threads that are keys of @threads. */
int user_entries_read(struct user_entries *user_entries, const struct cst_capture *capture,
		      const struct fragment *fragment, uint16_t source,
		      const struct hash_map *threads, struct cst_error **error);
