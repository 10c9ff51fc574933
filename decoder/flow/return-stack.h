/* SPDX-License-Identifier: Apache-2.0 */
/* A copy of the trace unit's stack of calls, which lets it leave out where a return goes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/util/macros.h"

/* A unit holds up to 15. One more is for an indirect call, which pushes before its target is known.
 */
enum { RETURN_STACK_DEPTH = 16 };

struct return_stack {
	uint64_t entries[RETURN_STACK_DEPTH]; /* bit 0 is set for T32 */
	int64_t top, floor; /* the entries from @floor up to @top are live */
	int64_t stale_top; /* those below it were pushed before the last sync point */
};

static ALWAYS_INLINE uint64_t *return_stack_at(struct return_stack *stack, int64_t place)
{
	return &stack->entries[(uint64_t)place % RETURN_STACK_DEPTH];
}

static ALWAYS_INLINE void return_stack_push(struct return_stack *stack, uint64_t entry)
{
	*return_stack_at(stack, stack->top++) = entry;
	stack->floor = MAX(stack->floor, stack->top - RETURN_STACK_DEPTH);
}

/* @was_call says that the branch has pushed an entry itself, which is not its target. */
static ALWAYS_INLINE bool return_stack_peek(struct return_stack *stack, bool was_call,
					    uint64_t *entry)
{
	*entry = *return_stack_at(stack, stack->top - 1 - was_call);
	return stack->top - was_call > stack->floor;
}

static ALWAYS_INLINE void return_stack_pop(struct return_stack *stack, bool was_call)
{
	stack->top--;
	if (UNLIKELY(was_call))
		*return_stack_at(stack, stack->top - 1) = *return_stack_at(stack, stack->top);
}

static inline void return_stack_clear(struct return_stack *stack)
{
	stack->floor = stack->top;
}

static inline bool return_stack_equal(struct return_stack *a, struct return_stack *b)
{
	if (a->top - a->floor != b->top - b->floor)
		return false;
	for (int64_t i = 0; i < a->top - a->floor; i++)
		if (*return_stack_at(a, a->floor + i) != *return_stack_at(b, b->floor + i))
			return false;
	return true;
}
