/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/service/trigger.h"

#include <inttypes.h>
#include <signal.h>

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

static const char *const signal_names[NSIG] = {
	[SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT",
	[SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE", [SIGSEGV] = "SIGSEGV", [SIGXCPU] = "SIGXCPU",
	[SIGXFSZ] = "SIGXFSZ", [SIGSYS] = "SIGSYS",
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
	const struct fatal_signal *crash = &trigger->crash;

	if (trigger->kind == TRIGGER_KERNEL)
		return strdup(trigger->report.text);
	if (trigger->kind != TRIGGER_CRASH)
		return strdup(kinds[trigger->kind].cause);
	return text_format("%s (pid %d, thread %d) died of %s at 0x%" PRIx64 " on CPU %d",
			   program ?: "a process", crash->pid, crash->tid,
			   signal_names[(unsigned int)crash->number % NSIG] ?: "a signal",
			   crash->address, crash->cpu);
}
