/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Decodes one source from bytes that you supply, with code that you read for it: for debuggers
 * and fuzzers. One thread at a time may use a stream; separate streams are independent.
 */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include <cstrace/error.h>
#include <cstrace/record.h>
#include <cstrace/totals.h>
#include <cstrace/unit.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cst_stream;

/*
 * Copies up to @size bytes of the code at @address, as a core in @state sees it, and returns how
 * many. 0 means that there is no code. Either answer is remembered until cst_stream_forget().
 */
typedef size_t cst_memory_reader(void *context, const struct cst_core_state *state,
				 uint64_t address, void *bytes, size_t size);

/* Zero it and set @size to its sizeof. */
struct cst_stream_options {
	size_t size;
	const struct cst_unit *unit;
	/* Not CST_FRAMING_AUTO. Of framed bytes, those with the unit's trace ID are decoded. */
	enum cst_framing framing;
	cst_memory_reader *read_memory; /* NULL gives the traced addresses and no ranges */
	void *context;
};

struct cst_stream *cst_stream_new(const struct cst_stream_options *options,
				  struct cst_error **error);
void cst_stream_free(struct cst_stream *stream);

/*
 * Lends the next piece of trace, of any size. Keep it unchanged, and feed no other, until
 * cst_stream_read() has returned 0. How the trace is split changes no record.
 */
int cst_stream_feed(struct cst_stream *stream, const void *bytes, size_t size,
		    struct cst_error **error);
/* Says that the trace ends with the bytes fed so far. Read again for its last records. */
void cst_stream_finish(struct cst_stream *stream);

/* Lends a batch of records until the next call. Returns the count, 0 once it needs more, or -1. */
ssize_t cst_stream_read(struct cst_stream *stream, const struct cst_record **records,
			struct cst_error **error);
/* The block that a range names. It lives as long as the stream. */
const struct cst_block *cst_stream_block(const struct cst_stream *stream, uint32_t block);

/* The counts since the stream was made or reset. */
void cst_stream_totals_sized(const struct cst_stream *stream, struct cst_totals *totals,
			     size_t size);

static inline void cst_stream_totals(const struct cst_stream *stream, struct cst_totals *totals)
{
	cst_stream_totals_sized(stream, totals, sizeof(*totals));
}

/*
 * After the last read of a trace: 0 if it gave an instruction or a message. Otherwise -1, with a
 * CST_ERROR_EMPTY that names the stage at which the trace was lost.
 */
int cst_stream_explain_empty(const struct cst_stream *stream, struct cst_error **error);

/* Makes ready for a new trace. What was learnt of the code is kept, so that one starts fast. */
void cst_stream_reset(struct cst_stream *stream);
/* Drops what was learnt of the code in this range, which has changed or has appeared. */
void cst_stream_forget(struct cst_stream *stream, uint64_t address, uint64_t size);

#ifdef __cplusplus
}
#endif
