/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the nearest record that passes a test, in either direction. */
#pragma once

#include <cstrace/index.h>

#include "common/util/array.h"

enum direction { BACKWARDS, FORWARDS };

/* Who was running. */
struct runner {
	int32_t pid; /* -1 if unknown */
	uint32_t thread; /* as gdb knows it */
	uint32_t execs;
};

/* The thread's ID; where there is none, a number past Linux's IDs for each source. */
static inline uint32_t thread_number(int32_t tid, size_t source)
{
	return tid > 0 ? (uint32_t)tid : 10000000 + source;
}

/* One thread, or with a @thread of 0 one process, or everything. */
struct thread_scope {
	int32_t pid;
	uint32_t thread;
	bool is_everything;
};

static inline bool scope_holds(struct thread_scope scope, struct runner runner)
{
	return scope.is_everything ||
	       (scope.thread ? scope.thread == runner.thread : scope.pid == runner.pid);
}

struct found_record {
	cst_position position;
	struct cst_record record; /* its event is valid only during the test */
	const struct cst_block *block; /* of a range */
	struct cst_gap gap; /* of a gap */
	struct runner runner;
	bool is_in_scope;
	int verdict;
};

/* What a test can say. Any greater number is a match, and -1 a failure. */
enum {
	VERDICT_NO,
	VERDICT_NEVER, /* nor any other run of this code at this address, in or out of scope alike
			*/
	VERDICT_MATCH,
};

struct record_search {
	enum direction direction;
	cst_position begin, end; /* the records to consider */
	struct thread_scope scope;
	unsigned int kinds; /* a bit for each enum cst_record_kind to test */
	/* Whatever the direction, it sees each stretch of records in the order of the trace. */
	int (*test)(void *context, const struct found_record *sighting, struct cst_error **error);
	void *context;
	bool can_be_interrupted;
};

struct scanner {
	struct cst_decoder *decoder;
	/* The batch that the decoder has lent, and who ran on each source at its start. */
	const struct cst_record *records;
	size_t count;
	cst_position start;
	ARRAY(struct runner) runners;

	struct dull_range *dull; /* the ranges that have had VERDICT_NEVER in this search */
	uint32_t search_count;
	uint64_t records_since_poll;
	bool (*is_interrupted)(void *context); /* may be NULL */
	void *context;
};

enum { SCAN_NOTHING, SCAN_FOUND, SCAN_INTERRUPTED };

int scanner_init(struct scanner *scanner, const struct cst_capture *capture,
		 const struct cst_decoder_options *options, struct cst_error **error);
void scanner_release(struct scanner *scanner);
/*
 * Returns one of the above, or -1. After an interruption, @found->position is the boundary up to
 * which there was no match.
 */
int scanner_find(struct scanner *scanner, const struct record_search *search,
		 struct found_record *found, struct cst_error **error);

/* Has @decoder keep a copy of the records before @position, so that seeks among them are free. */
int decoder_keep_before(struct cst_decoder *decoder, cst_position position,
			struct cst_error **error);
