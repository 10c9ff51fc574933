/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/service/trigger.h"

#include "common/format/crash.h"
#include "common/util/cleanup.h"
#include "common/util/text.h"

static const struct {
	const char *name, *cause;
} kinds[TRIGGER_KINDS] = {
	[TRIGGER_MANUAL] = { "manual", "a snapshot was asked for" },
	[TRIGGER_SIGNAL] = { "signal", "the service got SIGUSR1" },
	[TRIGGER_TIMER] = { "timer", "the timer ran out" },
	[TRIGGER_STOP] = { "stop", "the recording ended" },
	[TRIGGER_CRASH] = { "crash", NULL },
	[TRIGGER_KERNEL] = { "kernel", NULL },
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

char *trigger_describe(const struct trigger *trigger, const char *program)
{
	struct crash place = trigger->crash;
	cleanup_free char *crash = NULL;

	if (trigger->kind == TRIGGER_KERNEL)
		return strdup(trigger->report.text);
	if (trigger->kind != TRIGGER_CRASH)
		return strdup(kinds[trigger->kind].cause);
	place.has_address = false;
	crash = crash_describe(&place, program);
	return crash ? text_format("%s on CPU %d", crash, trigger->cpu) : NULL;
}
