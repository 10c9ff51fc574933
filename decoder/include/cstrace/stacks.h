/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Follows the call stack of every thread through a decoder's records, and tells a listener of each
 * call and return with what the thread had used by then. Every profile is made from these events.
 * cstrace/calls.h is the simpler way to read whole calls.
 */
#pragma once

#include <cstrace/decoder.h>
#include <cstrace/function.h>
#include <cstrace/registry.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cst_stacks;

/* Calls past this depth take turns in the last frame. */
#define CST_MAX_STACK_DEPTH 65535
#define CST_NO_BLOCK UINT32_MAX

struct cst_cost {
	uint64_t instructions, cycles;
	uint64_t time; /* spent running traced code, in the units of cst_capture_time() */
};

/* One thread running one program. Where the trace names no thread, all that one source ran. */
struct cst_thread {
	uint32_t index; /* from 0, in order of appearance, across captures */
	uint32_t capture; /* counting from 0 */
	int32_t pid, tid; /* -1 if unknown */
	char *name; /* untrusted; the source's name where the thread is unknown; can be NULL */
	struct cst_cost cost; /* up to the end of the last batch delivered */
	uint64_t wall; /* the trace clock at that point */
	uint64_t first_wall; /* at its first event that had a time, or 0 */
	size_t source; /* where it ran last */
};

enum cst_call_event_kind {
	CST_CALL_LEAVE,
	CST_CALL_ENTER, /* @function was called */
	CST_CALL_FOUND, /* @function turns out to be running; its call was not seen */
	CST_CALL_CALLER, /* a return shows that @function lay beneath all since the stack began */
	CST_CALL_ABANDON, /* @function leaves the stack unfinished: the trace ends or breaks here */
	CST_CALL_GAP, /* @function is the enum cst_gap_reason */
	CST_CALL_BLOCK, /* block @function starts to run; only if asked for */
	CST_CALL_SWITCH_OUT, /* the thread leaves its CPU, or its trace ends */
};

/* Each function that enters a stack also leaves it, in nested order, by the end of its capture. */
struct cst_call_event {
	uint64_t instructions; /* of its source; cst_call_batch_cost() gives the thread's */
	uint32_t function; /* for cst_stacks_function() */
	uint32_t running; /* the top of the stack before this event, or CST_NO_FUNCTION */
	uint32_t site; /* of CST_CALL_ENTER: the block that made the call, or CST_NO_BLOCK */
	uint16_t kind; /* enum cst_call_event_kind; skip those that you do not know */
	uint16_t depth; /* frames beneath @function */
};

struct cst_event_time {
	uint64_t cycles, time, wall;
};

/* Events of one thread on one source. Each thread's batches come in order. */
struct cst_call_batch {
	const struct cst_thread *thread;
	const struct cst_call_event *events;
	size_t count;
	const struct cst_event_time *times; /* one for each event, or NULL where nothing is timed */
	struct cst_cost offset; /* from the source's counts to the thread's */
	size_t source;
};

/* Returns 0, or -1 to fail the feed that delivered @batch. */
typedef int cst_call_listener(void *listener, const struct cst_call_batch *batch,
			      struct cst_error **error);

/* Which ranges get a CST_CALL_BLOCK event. */
enum cst_block_events {
	CST_BLOCKS_NONE,
	CST_BLOCKS_FOR_LINE_TIMES, /* where the trace is timed, once code with DWARF has run */
	CST_BLOCKS_ALL,
};

/* Zero it and set @size to its sizeof. */
struct cst_stacks_options {
	size_t size;
	struct cst_registry *registry; /* to merge captures; with NULL, there can be only one */
	cst_call_listener *listen; /* may be NULL */
	void *listener;
	enum cst_block_events blocks;
};

struct cst_frame {
	const struct cst_function *function; /* lives as long as the stacks */
	/* The instruction that ran last, or that made the call. The image is NULL if unknown. */
	const struct cst_image *image;
	uint64_t offset;
	/* Only cst_stacks_frames() fills the rest. An address is 0 where it is not known. */
	uint64_t address; /* of that instruction */
	uint64_t resume_address; /* where it goes on once the frame above has ended */
	bool made_tail_call; /* so the frame above returns in its place */
};

/* @options may be NULL. */
struct cst_stacks *cst_stacks_new(const struct cst_stacks_options *options,
				  struct cst_error **error);
void cst_stacks_free(struct cst_stacks *stacks);

/* Begins a capture. @decoder has not been read yet, and must live until cst_stacks_finish(). */
int cst_stacks_start(struct cst_stacks *stacks, const struct cst_decoder *decoder,
		     struct cst_error **error);
/* Takes every record that the decoder gives, in order. A batch may be cut anywhere. */
int cst_stacks_feed(struct cst_stacks *stacks, const struct cst_record *records, size_t count,
		    struct cst_error **error);
/* Abandons every open frame and delivers the last events. Another capture may then start. */
int cst_stacks_finish(struct cst_stacks *stacks, struct cst_error **error);

/* In order of appearance, and NULL past the end. A thread lives as long as the stacks. */
const struct cst_thread *cst_stacks_thread(const struct cst_stacks *stacks, size_t index);
/* The thread that @source ran last, or NULL. */
const struct cst_thread *cst_stacks_thread_on(const struct cst_stacks *stacks, size_t source);
/*
 * Lends a thread's frames after the records fed so far, the innermost first, until the next call.
 * Returns their count, or -1. As in a debugger, the frame beneath a fault or an interrupt is at the
 * instruction that it kept from running.
 */
ssize_t cst_stacks_frames(struct cst_stacks *stacks, const struct cst_thread *thread,
			  const struct cst_frame **frames, struct cst_error **error);
/* The position just after the thread's last instruction, exception or gap so far. */
cst_position cst_stacks_reached(const struct cst_stacks *stacks, const struct cst_thread *thread);

/* Functions are numbered from 1 in order of appearance. NULL past the end. */
const struct cst_function *cst_stacks_function(const struct cst_stacks *stacks, uint32_t number);
/* The function that holds @offset, or CST_NO_FUNCTION when memory runs out. */
uint32_t cst_stacks_function_at(struct cst_stacks *stacks, const struct cst_image *image,
				uint64_t offset);
const struct cst_registry *cst_stacks_registry(const struct cst_stacks *stacks);
/* The block that an event names, while its capture is being read. */
const struct cst_block *cst_stacks_block(const struct cst_stacks *stacks, uint32_t block);

/* Whether the records so far had timestamps, or cycle counts. */
bool cst_stacks_have_time(const struct cst_stacks *stacks);
bool cst_stacks_have_cycles(const struct cst_stacks *stacks);
/* With CST_BLOCKS_FOR_LINE_TIMES: whether code with DWARF has run. */
bool cst_stacks_have_lines(const struct cst_stacks *stacks);

static inline void cst_cost_add(struct cst_cost *sum, struct cst_cost more)
{
	sum->instructions += more.instructions;
	sum->cycles += more.cycles;
	sum->time += more.time;
}

static inline struct cst_cost cst_cost_less(struct cst_cost cost, struct cst_cost less)
{
	cost.instructions -= less.instructions;
	cost.cycles -= less.cycles;
	cost.time -= less.time;
	return cost;
}

static inline bool cst_call_event_enters(const struct cst_call_event *event)
{
	return event->kind >= CST_CALL_ENTER && event->kind <= CST_CALL_CALLER;
}

static inline bool cst_call_event_leaves(const struct cst_call_event *event)
{
	return event->kind == CST_CALL_LEAVE || event->kind == CST_CALL_ABANDON;
}

/* What came before on this thread has no known relation to what follows. */
static inline bool cst_call_event_starts_stack(const struct cst_call_event *event)
{
	return event->depth == 0 &&
	       (event->kind == CST_CALL_ENTER || event->kind == CST_CALL_FOUND);
}

/* What the thread had used by event @i. */
static inline struct cst_cost cst_call_batch_cost(const struct cst_call_batch *batch, size_t i)
{
	struct cst_cost cost = batch->offset;

	cost.instructions += batch->events[i].instructions;
	if (batch->times) {
		cost.cycles += batch->times[i].cycles;
		cost.time += batch->times[i].time;
	}
	return cost;
}

/* The trace clock at event @i, or 0 if there has been no timestamp. */
static inline uint64_t cst_call_batch_wall(const struct cst_call_batch *batch, size_t i)
{
	return batch->times ? batch->times[i].wall : batch->thread->wall;
}

#ifdef __cplusplus
}
#endif
