/* SPDX-License-Identifier: Apache-2.0 */
/* Whole calls, one at a time. They are the very calls that `cstrace report` counts. */
#pragma once

#include <cstrace/stacks.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later versions may add members at the end, so use only those that the library lends. */
struct cst_call {
	uint64_t number; /* from 1, among the calls that are read, in the order of their starts */
	const struct cst_function *function;
	const struct cst_thread *thread;
	cst_position begin, end;
	/* In the units of cst_capture_time(), and 0 in a trace without timestamps. */
	uint64_t start, finish;
	uint64_t duration; /* from start to finish, asleep or not, less the recorder's pauses */
	uint64_t instructions_before; /* of its thread */
	uint64_t cycles_before; /* of the cycle count that spans its start */
	struct cst_cost cost; /* with all that it called */
	uint32_t depth; /* how many of its callers are known */
	bool has_returned; /* if not, the trace ends or breaks within it */
};

struct cst_call_reader;

/*
 * Reads the calls of @functions, or of all with NULL, from a @decoder that has not been read. Both
 * must outlive the reader.
 */
struct cst_call_reader *cst_call_reader_new(struct cst_decoder *decoder,
					    const struct cst_function_set *functions,
					    struct cst_error **error);
void cst_call_reader_free(struct cst_call_reader *reader);

/*
 * Lends the next call until the next read. Each comes once it has ended, so a recursive one comes
 * before its caller. Returns 1, 0 at the end, or -1.
 */
int cst_call_reader_next(struct cst_call_reader *reader, const struct cst_call **call,
			 struct cst_error **error);
/* Writes that call's callers, the nearest first: as many as its depth, and at most @room. */
void cst_call_reader_callers(const struct cst_call_reader *reader, struct cst_frame *frames,
			     size_t room);
/* What the functions and threads of the calls belong to. */
const struct cst_stacks *cst_call_reader_stacks(const struct cst_call_reader *reader);

/* As cst_decoder_narrow(). Stacks that start on @decoder then begin with the call's callers. */
int cst_decoder_narrow_to_call(struct cst_decoder *decoder, const struct cst_call *call,
			       struct cst_error **error);

#ifdef __cplusplus
}
#endif
