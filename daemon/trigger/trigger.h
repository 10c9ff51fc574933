/* SPDX-License-Identifier: Apache-2.0 */
/* What makes a recorder save its ring. */
#pragma once

#include "common/format/history.h"
#include "daemon/hw/kernel-log.h"

enum trigger_kind {
	TRIGGER_MANUAL,
	TRIGGER_SIGNAL,
	TRIGGER_TIMER,
	TRIGGER_STOP,
	TRIGGER_CRASH,
	TRIGGER_KERNEL,
	TRIGGER_FUNCTION,
	TRIGGER_SLOW_CALL,
	TRIGGER_REQUEST,
	TRIGGER_PANIC,
	TRIGGER_KINDS,
};

enum { TRIGGER_TEXT_SIZE = 128 };

struct trigger {
	enum trigger_kind kind;
	uint64_t time_ns; /* of a kernel report, only when it was read */
	struct crash crash;
	int cpu; /* of a crash or a call */
	struct kernel_report report;
	/* These are for a call or a request. A slow call is timed at its end. */
	int32_t pid, tid;
	uint64_t pc, duration;
	char text[TRIGGER_TEXT_SIZE]; /* the function, the label, or the signal's name */
};

typedef ARRAY(struct trigger) trigger_list;

const char *trigger_name(enum trigger_kind kind);
bool trigger_is_name(const char *word);
struct trigger trigger_of_signal(int signal);
/* What happened, as a new string. @program names the process, and may be NULL. */
char *trigger_describe(const struct trigger *trigger, const char *program);
/* The moment at which to stop the ring, given how long the user wants to trace on. */
uint64_t trigger_stop_time(const struct trigger *trigger, uint64_t after);

static inline bool trigger_is_fault(const struct trigger *trigger)
{
	return trigger->kind == TRIGGER_CRASH || trigger->kind == TRIGGER_KERNEL;
}

static inline bool trigger_is_call(const struct trigger *trigger)
{
	return trigger->kind == TRIGGER_FUNCTION || trigger->kind == TRIGGER_SLOW_CALL;
}

/* Whether a thread that lives on caused it. */
static inline bool trigger_has_thread(const struct trigger *trigger)
{
	return trigger_is_call(trigger) || trigger->kind == TRIGGER_REQUEST;
}

/* A caller waits for its answer and a timer paces itself, so neither makes a storm. */
static inline bool trigger_is_limited(const struct trigger *trigger)
{
	return trigger_is_fault(trigger) || trigger_has_thread(trigger) ||
	       trigger->kind == TRIGGER_SIGNAL;
}
