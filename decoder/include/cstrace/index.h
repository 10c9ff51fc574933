/* SPDX-License-Identifier: Apache-2.0 */
/*
 * An index makes any moment of a capture open at once, with every thread's stack. It is built by
 * reading the capture once, and kept in $XDG_CACHE_HOME/cstrace/index. A cache that is damaged,
 * stale or unwritable costs only that time.
 */
#pragma once

#include <cstrace/calls.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Zero it and set @size to its sizeof. */
struct cst_index_options {
	size_t size;
	unsigned int jobs; /* as for a decoder */
	bool is_uncached; /* neither read nor write the cache */
	/* May be NULL. While the index is built, it is told the share that is done, from 0 to 1. */
	void (*show_progress)(void *context, double share);
	void *context;
};

/* @options may be NULL. Decoders on any threads may share the index. @capture must outlive it. */
struct cst_index *cst_index_open(const struct cst_capture *capture,
				 const struct cst_index_options *options, struct cst_error **error);
void cst_index_free(struct cst_index *index);

/* The position after the capture's last record. */
cst_position cst_index_end(const struct cst_index *index);

/*
 * Takes @decoder, which has started @stacks, to @position, and gives every thread the stack that it
 * had there. Feed on from that point. Without an index in the decoder's options, going back reads
 * from the start. The stacks must have no listener and no other capture. Threads that were lent
 * earlier are no longer valid; their indexes are.
 */
int cst_stacks_seek(struct cst_stacks *stacks, struct cst_decoder *decoder, cst_position position,
		    struct cst_error **error);

#define CST_LAST_CALL UINT64_MAX
/* By duration, and where that is equal or unknown, by instructions. */
#define CST_SLOWEST_CALL (UINT64_MAX - 1)

uint64_t cst_index_count_calls(const struct cst_index *index,
			       const struct cst_function_set *functions);
/*
 * Finds call @number of @functions, counting from 1, or one of the two above. It is lent until the
 * next search, which no other thread may start meanwhile. Fails with CST_ERROR_EMPTY if there is
 * none.
 */
const struct cst_call *cst_index_find_call(struct cst_index *index,
					   const struct cst_function_set *functions,
					   uint64_t number, struct cst_error **error);

/* Where in the trace a program or the kernel died, or a trigger fired. */
struct cst_crash_site {
	cst_position position; /* just after the fatal exception, or else the last instruction */
	uint32_t thread; /* its index, for cst_stacks_thread() */
	const char
		*exception; /* a constant such as "data-fault", or NULL if the trace shows none */
	uint64_t address; /* where that exception would have returned to */
	bool is_oops; /* the kernel called die() or panic() */
	const char *trigger; /* such as "slow-call" where nothing died; otherwise NULL */
	const char *cause; /* the recorder's untrusted words for that trigger, or NULL */
};

/*
 * Finds the signal that the capture recorded, or else its trigger; without either, the kernel's
 * last oops, or else the last fault that never returned. It is lent as a call is. Fails with
 * CST_ERROR_EMPTY if there is none.
 */
const struct cst_crash_site *cst_index_find_crash(struct cst_index *index,
						  struct cst_error **error);

#ifdef __cplusplus
}
#endif
