/* SPDX-License-Identifier: Apache-2.0 */
/* Decides which hits of one function's breakpoints fire its trigger. */
#pragma once

#include "common/util/hash-map.h"
#include "daemon/plan/trigger-syntax.h"
#include "daemon/trigger/breakpoints.h"
#include "daemon/trigger/trigger.h"

/* Set the first two, and zero the rest. */
struct call_timer {
	const struct function_trigger *wanted;
	uint64_t entry; /* the address; a hit anywhere else is at an exit */
	struct hash_map open_calls; /* by thread and stack pointer: when the call began */
};

/* Takes one hit, in order of time. True if it fires @trigger. */
bool call_timer_judge(struct call_timer *timer, const struct breakpoint_hit *hit,
		      struct trigger *trigger);
/* Forgets the calls that are under way, and so frees it. */
void call_timer_reset(struct call_timer *timer);
