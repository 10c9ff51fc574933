/* SPDX-License-Identifier: Apache-2.0 */
/* The call stack of one thread, rebuilt from where its flow leaves code and where it arrives. */
#pragma once

#include <cstrace/record.h>

#include "decoder/stacks/clock.h"

#define NO_ADDRESS UINT64_MAX

enum departure_kind {
	DEPART_NOWHERE, /* nothing is known of what came before */
	DEPART_LOST, /* the same, and it may have been in the very function that comes next */
	DEPART_RANGE,
	DEPART_EXCEPTION,
	DEPART_EXCEPTION_RETURN,
	DEPART_UNSEEN, /* code ran that the trace does not show */
};

/* How flow left the last code that was seen. */
struct departure {
	uint64_t next; /* the end of the range */
	uint32_t block;
	uint8_t kind; /* enum departure_kind */
	uint8_t flags; /* enum cst_range_flag */
	bool is_broken; /* tracing has been off since */
};

struct arrival {
	uint64_t address, offset;
	uint32_t region; /* as functions_region() gives it */
};

enum frame_kind {
	FRAME_CALLED,
	FRAME_TAIL, /* it returns for the frame beneath it too */
	FRAME_FOUND, /* its call was not seen */
	FRAME_UNSEEN,
	FRAME_EXCEPTION,
};

struct frame {
	uint64_t return_address; /* or NO_ADDRESS */
	uint32_t function, region;
	uint32_t call_block; /* what the frame beneath ran last, or CST_NO_BLOCK */
	uint8_t kind; /* enum frame_kind */
	bool is_stub, is_setjmp;
	bool needs_care; /* it or its tail calls are watched, or it is a setjmp(), so no shortcut
			    ends it */
	bool is_system_call; /* of a FRAME_EXCEPTION */
	union {
		uint64_t landing; /* where its last setjmp() returned */
		struct departure interrupted; /* of a FRAME_EXCEPTION */
	};
};

static ALWAYS_INLINE void frame_init(struct frame *frame, enum frame_kind kind, uint32_t function,
				     uint32_t call_block, bool is_stub)
{
	frame->return_address = frame->landing = NO_ADDRESS;
	frame->function = frame->region = function;
	frame->call_block = call_block;
	frame->kind = kind;
	frame->is_stub = is_stub;
	frame->is_setjmp = frame->needs_care = false;
}

/* Zero it and set the pointers. */
struct stack {
	struct functions *functions;
	struct clock *clock; /* of the source that runs the thread */
	ARRAY(struct frame) frames;
	struct departure departure;
	struct frame spare;
	cst_position reached; /* just after the last record of its flow */
	uint64_t excess; /* calls past CST_MAX_STACK_DEPTH */
	uint64_t search_debt; /* frames examined in vain, less what later flow has paid off */
};

static inline struct frame *stack_top(const struct stack *stack)
{
	return stack->frames.count ? &stack->frames.items[stack->frames.count - 1] : NULL;
}

static inline uint32_t stack_running(const struct stack *stack)
{
	return stack->frames.count ? stack_top(stack)->function : CST_NO_FUNCTION;
}

/* A range starts at @arrival. Afterwards, the top frame is in its region. */
void stack_arrive(struct stack *stack, const struct arrival *arrival);
void stack_take_exception(struct stack *stack, const struct cst_exception *exception);
/* Flow goes on through code that cannot be followed, and may come back. @name is a constant. */
void stack_lose_sight(struct stack *stack, const char *name);
/* Forgets everything, since trace is missing. */
void stack_abandon(struct stack *stack);
