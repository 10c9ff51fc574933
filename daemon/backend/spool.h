/* SPDX-License-Identifier: Apache-2.0 */
/* Drained trace: a file for each sink, cut into fragments. */
#pragma once

#include "common/format/manifest.h"

enum spool_state { SPOOL_OPEN, SPOOL_AT_LIMIT, SPOOL_DISK_FULL };

struct spool_file {
	int fd; /* -1 if it is in memory */
	ARRAY(uint8_t) memory;
	uint64_t size, fragment_start;
	size_t last_fragment; /* its index plus one, or 0 */
	bool has_lost; /* trace since the last fragment */
};

/* Zero it, and set @limit. */
struct spool {
	ARRAY(struct spool_file) files; /* by the plan's sinks */
	ARRAY(struct manifest_fragment) fragments;
	uint64_t size, limit;
	enum spool_state state; /* once it is not open, more trace is dropped and noted as lost */
};

/* Takes @fd, which is an empty file or -1 from a failed call that has set @error. */
int spool_add_file(struct spool *spool, int fd, struct cst_error **error);
/* Makes a zeroed spool hold any amount of trace in memory, for @sink_count sinks. */
int spool_open_in_memory(struct spool *spool, size_t sink_count, struct cst_error **error);
void spool_free(struct spool *spool);
/* Empties a spool in memory. It keeps its pages, which are slow to get anew. */
void spool_reset(struct spool *spool);

/* Tells a spool in memory of bytes to come. Their pages are got much faster all at once. */
void spool_expect(struct spool *spool, size_t sink, size_t size);

/* Adds bytes to a sink's next fragment. Running out of room is not an error. */
int spool_write(struct spool *spool, size_t sink, const void *bytes, size_t size,
		struct cst_error **error);
int spool_read(const struct spool *spool, size_t sink, uint64_t offset, void *bytes, size_t size,
	       struct cst_error **error);
/*
 * Ends that fragment; its offset and size are filled in. It is joined to the one before if that
 * began at or after @joins_from and nothing was lost between them.
 */
int spool_end_fragment(struct spool *spool, struct manifest_fragment fragment, uint64_t joins_from,
		       struct cst_error **error);
/* Trace is missing after what the sink has given so far. */
void spool_note_loss(struct spool *spool, size_t sink);

/* Drops all but the last @size bytes of a sink. */
int spool_keep_tail(struct spool *spool, size_t sink, uint64_t size, struct cst_error **error);
/* Drops about @size bytes from the end, to give their room on the disk back. */
int spool_shed(struct spool *spool, uint64_t size, struct cst_error **error);

static inline bool is_out_of_room(int errnum)
{
	return errnum == ENOSPC || errnum == EDQUOT || errnum == EFBIG;
}
