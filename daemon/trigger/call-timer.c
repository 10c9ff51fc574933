/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/trigger/call-timer.h"

#include <stdio.h>

/* A call that an exception or a dying thread leaves is never closed. */
enum { MAX_OPEN_CALLS = 1 << 16 };

/* A function returns with the stack pointer that it began with, which tells nested calls apart. */
static uint64_t time_call(struct hash_map *open_calls, const struct breakpoint_hit *hit,
			  bool is_entry)
{
	struct hash_entry *call;
	uint64_t duration;

	if (is_entry) {
		if (open_calls->count == MAX_OPEN_CALLS)
			hash_map_free(open_calls);
		if ((call = hash_map_put(open_calls, hit->tid, hit->sp)))
			call->number = hit->time_ns;
		return 0;
	}
	call = hash_map_find(open_calls, hit->tid, hit->sp);
	duration = call ? hit->time_ns - call->number : 0;
	hash_map_remove(open_calls, hit->tid, hit->sp);
	return duration;
}

bool call_timer_judge(struct call_timer *timer, const struct breakpoint_hit *hit,
		      struct trigger *trigger)
{
	uint64_t limit = timer->wanted->limit;
	uint64_t duration = limit ? time_call(&timer->open_calls, hit, hit->pc == timer->entry) : 0;

	if (limit && duration <= limit)
		return false;
	*trigger = (struct trigger){ .kind = limit ? TRIGGER_SLOW_CALL : TRIGGER_FUNCTION,
				     .time_ns = hit->time_ns,
				     .cpu = hit->cpu,
				     .pid = hit->pid,
				     .tid = hit->tid,
				     .pc = hit->pc,
				     .duration = duration };
	snprintf(trigger->text, sizeof(trigger->text), "%s", timer->wanted->name);
	return true;
}

void call_timer_reset(struct call_timer *timer)
{
	hash_map_free(&timer->open_calls);
}
