/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The moment of a capture at which the debugger stands. The instructions of all threads lie in one
 * order, and a moment is one of them, which has yet to run. Every other thread stands at the last
 * instruction that it ran before that.
 */
#pragma once

#include <cstrace/process.h>

#include "cli/gdb/scan.h"
#include "common/util/error.h"

struct moment {
	cst_position position; /* of its range, or of the fatal exception */
	const struct cst_block *block; /* NULL at the fatal exception */
	uint64_t start; /* the address of the block */
	uint64_t pc;
	struct runner runner;
	uint16_t source;
	uint8_t isa;
};

struct playback_frame {
	const struct cst_function *function;
	const struct cst_image *image; /* NULL if unknown */
	uint64_t offset, address; /* of its instruction; the address is 0 if unknown */
	uint64_t pc; /* that address, or in a caller the one that it returns to */
	uint32_t depth; /* from 1; exceptions count, and tail calls do not */
	bool made_tail_call;
};

/* The innermost frame comes first. */
typedef ARRAY(struct playback_frame) frame_array;

struct playback {
	const struct cst_capture *capture;
	struct cst_index *index;
	struct scanner scanner;
	struct moment now;

	bool has_crash, is_oops;
	struct moment crash;
	const char *fatal_exception; /* or NULL */

	/* Stacks have a decoder of their own, since searches ask for them as they go. */
	struct cst_decoder *stack_decoder;
	struct cst_stacks *stacks;
	cst_position stacks_position;
	frame_array frames; /* the last that was asked for */
	struct moment frames_moment;
	uint32_t frames_thread;
};

/* Starts at the crash, or else at the end. Zero @playback first, and release it even on failure. */
int playback_init(struct playback *playback, const struct cst_capture *capture,
		  struct cst_index *index, unsigned int jobs, struct cst_error **error);
void playback_release(struct playback *playback);

static inline bool moment_equals(const struct moment *a, const struct moment *b)
{
	return a->position == b->position && a->pc == b->pc;
}

static inline bool playback_is_at_crash(const struct playback *playback)
{
	return playback->has_crash && moment_equals(&playback->now, &playback->crash);
}

static inline struct thread_scope playback_process(const struct playback *playback)
{
	return (struct thread_scope){ .pid = playback->now.runner.pid };
}

/* Goes to the next instruction of its range in @direction. False if there is none. */
bool moment_advance(struct moment *moment, enum direction direction);
/* Whether @sighting is a range or the fatal exception. */
bool playback_can_stand_at(const struct playback *playback, const struct found_record *sighting);
/* The first instruction of such a sighting that a move in @direction meets. */
struct moment playback_moment_of(const struct playback *playback,
				 const struct found_record *sighting, enum direction direction);
/* A search of all that lies in @direction from the boundary @from. It has no test yet. */
struct record_search playback_search(const struct playback *playback, cst_position from,
				     enum direction direction, struct thread_scope scope);

/* The boundary that a move from @position in @direction starts from. */
static inline cst_position position_past(cst_position position, enum direction direction)
{
	return position + (direction == FORWARDS);
}

/* Finds the first instruction that @search meets. Returns 1, 0 if there is none, or -1. */
int playback_find_instruction(struct playback *playback, struct record_search search,
			      struct moment *moment, struct cst_error **error);
/* The time of @moment by the nearest timestamp of its source in @direction. Returns 1, 0 or -1. */
int playback_time(struct playback *playback, const struct moment *moment, enum direction direction,
		  uint64_t *time, struct cst_error **error);
/* Finds the first timestamp at @time or later. Fails with CST_ERROR_EMPTY if there is none. */
int playback_find_time(struct playback *playback, uint64_t time, cst_position *position,
		       struct cst_error **error);

/* backtrace.c */

/* Takes the stacks to just after the record at @position. */
int playback_seek_stacks(struct playback *playback, cst_position position,
			 struct cst_error **error);
/* The thread with this number where the stacks stand, or NULL. */
const struct cst_thread *playback_thread(const struct playback *playback, uint32_t number);
/* Lends the stack of @thread at @moment until the next call. It is empty if it is not known. */
const frame_array *playback_backtrace(struct playback *playback, const struct moment *moment,
				      uint32_t thread, struct cst_error **error);
