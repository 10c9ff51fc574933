/* SPDX-License-Identifier: Apache-2.0 */
/* What makes the service save its ring. */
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
	TRIGGER_KINDS,
};

struct trigger {
	enum trigger_kind kind;
	uint64_t time_ns; /* of a kernel report, only when it was read */
	struct crash crash;
	int cpu; /* of the crash */
	struct kernel_report report;
};

const char *trigger_name(enum trigger_kind kind);
bool trigger_is_name(const char *word);
/* What happened, as a new string. @program names the process of a crash, and may be NULL. */
char *trigger_describe(const struct trigger *trigger, const char *program);

static inline bool trigger_is_fault(const struct trigger *trigger)
{
	return trigger->kind == TRIGGER_CRASH || trigger->kind == TRIGGER_KERNEL;
}

/* A caller waits for its answer and a timer paces itself, so neither makes a storm. */
static inline bool trigger_is_limited(const struct trigger *trigger)
{
	return trigger_is_fault(trigger) || trigger->kind == TRIGGER_SIGNAL;
}
