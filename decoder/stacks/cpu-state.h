/* SPDX-License-Identifier: Apache-2.0 */
/* The inside of struct cst_stacks: which thread each source runs, as threads come and go. */
#pragma once

#include <cstrace/calls.h>

#include "decoder/stacks/sites.h"

struct traced_thread {
	struct cst_thread public;
	struct stack stack;
	struct cpu_state *cpu; /* where it ran last */
	uint32_t execs;
	uint64_t losses; /* the capture's, when its stack was last known to hold */
	bool may_have_left; /* it last ran at a time of which some CPU's trace was not read */
};

/* A source. */
struct cpu_state {
	struct clock clock;
	struct traced_thread
		*thread; /* running now; NULL before the first, or if it has moved on */
	struct traced_thread *named; /* the thread of the last context, or NULL */
	bool is_broken; /* tracing has been off since the last range or exception */
	bool is_silent,
		is_untimed; /* it is read from midway, and has given no record, or no time */
};

struct cst_stacks {
	struct cst_registry *own_registry; /* NULL if the options gave one */
	struct functions functions;
	struct call_sink sink;
	ARRAY(struct traced_thread *) threads;
	uint32_t capture_count;

	/* The rest lasts for one capture. */
	const struct cst_capture *capture;
	size_t first_thread;
	struct hash_map threads_by_id;
	struct sites sites;
	ARRAY(struct cpu_state *) cpus;
	struct cpu_state *last_cpu;
	uint64_t losses; /* gaps in which any thread could have run */
	size_t silent_cpus, untimed_cpus;
	const struct cst_call *call; /* the one that the decoder is narrowed to, or NULL */
	uint64_t steady_time, steady_instructions; /* the pace before that call */
	ARRAY(struct cst_frame) lent_frames;
	struct {
		cst_position position; /* 0 if there is none */
		uint8_t *state;
		size_t size;
	} bookmark; /* a little before the last seek backwards */
};

/* stacks.c: forgets every thread, and follows the same decoder again from its start. */
int stacks_start_over(struct cst_stacks *stacks, struct cst_error **error);
/* frame-list.c: @function, at the last instruction of @block unless that is CST_NO_BLOCK. */
struct cst_frame stacks_frame_at(const struct cst_stacks *stacks, uint32_t function,
				 uint32_t block);

/* These fail only when memory runs out. */
struct cpu_state *cpu_state_find(struct cst_stacks *stacks, uint16_t source);
struct traced_thread *cpu_state_add_thread(struct cst_stacks *stacks);
bool cpu_state_follow_context(struct cst_stacks *stacks, struct cpu_state *cpu,
			      const struct cst_context *context);
/* The stack that the next record of @cpu acts on. */
struct stack *cpu_state_stack(struct cst_stacks *stacks, struct cpu_state *cpu);

/* @cpu is read from midway, so threads may run there unseen until its part begins. */
void cpu_state_start_late(struct cst_stacks *stacks, struct cpu_state *cpu);
void cpu_state_note_record(struct cst_stacks *stacks, struct cpu_state *cpu, bool is_timestamp);

/* Takes the thread, if there is one, off @cpu. */
void cpu_state_pause(struct cst_stacks *stacks, struct cpu_state *cpu);
