/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/trigger/trigger.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/format/crash.h"
#include "common/util/cleanup.h"
#include "common/util/text.h"
#include "daemon/hw/clock.h"

/* The recorder may have taken the thread's CPU before the instruction at a breakpoint has run. */
#define STEP_TIME (300 * MICROSECOND)

static const struct {
	const char *name, *cause;
} kinds[TRIGGER_KINDS] = {
	[TRIGGER_MANUAL] = { "manual", "a snapshot was asked for" },
	[TRIGGER_SIGNAL] = { "signal", NULL },
	[TRIGGER_TIMER] = { "timer", "the timer ran out" },
	[TRIGGER_STOP] = { "stop", "the recording ended" },
	[TRIGGER_CRASH] = { "crash", NULL },
	[TRIGGER_KERNEL] = { "kernel", NULL },
	[TRIGGER_FUNCTION] = { "function", NULL },
	[TRIGGER_SLOW_CALL] = { "slow-call", NULL },
	[TRIGGER_REQUEST] = { "request", NULL },
	[TRIGGER_PANIC] = { "panic", "the kernel panicked in an earlier boot" },
};

const char *trigger_name(enum trigger_kind kind)
{
	return kinds[kind].name;
}

bool trigger_is_name(const char *word)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (strcmp(word, kinds[i].name) == 0)
			return true;
	return false;
}

struct trigger trigger_of_signal(int signal)
{
	struct trigger trigger = { .kind = TRIGGER_SIGNAL, .time_ns = now_ns() };

	snprintf(trigger.text, sizeof(trigger.text), "%s", signal_name(signal) ?: "a signal");
	return trigger;
}

static char *describe_crash(const struct trigger *trigger, const char *program)
{
	struct crash place = trigger->crash;
	cleanup_free char *crash = NULL;

	place.has_address = false;
	crash = crash_describe(&place, program);
	return crash ? text_format("%s on CPU %d", crash, trigger->cpu) : NULL;
}

static char *describe_thread(const struct trigger *trigger, const char *program)
{
	cleanup_free char *who = text_format("%s (pid %" PRId32 ", thread %" PRId32 ")",
					     program ?: "a process", trigger->pid, trigger->tid);

	if (!who)
		return NULL;
	if (trigger->kind == TRIGGER_FUNCTION)
		return text_format("%s entered %s", who, trigger->text);
	if (trigger->kind == TRIGGER_SLOW_CALL)
		return text_format("%s spent %.3f ms in a call of %s", who,
				   (double)trigger->duration / MILLISECOND, trigger->text);
	return text_format("%s asked for a capture%s%s", who, trigger->text[0] ? ": " : "",
			   trigger->text);
}

char *trigger_describe(const struct trigger *trigger, const char *program)
{
	if (trigger_has_thread(trigger))
		return describe_thread(trigger, program);
	switch (trigger->kind) {
	case TRIGGER_KERNEL:
		return strdup(trigger->report.text);
	case TRIGGER_CRASH:
		return describe_crash(trigger, program);
	case TRIGGER_SIGNAL:
		return text_format("the recorder got %s", trigger->text);
	default:
		return strdup(kinds[trigger->kind].cause);
	}
}

uint64_t trigger_stop_time(const struct trigger *trigger, uint64_t after)
{
	if (trigger_is_call(trigger))
		return MAX(trigger->time_ns + after, now_ns() + STEP_TIME);
	return trigger_is_limited(trigger) && !trigger_is_fault(trigger) ? trigger->time_ns + after
									 : 0;
}
