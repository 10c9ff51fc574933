/* SPDX-License-Identifier: Apache-2.0 */
#include "common/format/crash.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/util/text.h"

enum { PHRASE_SIZE = 48 };

const char *signal_name(int number)
{
	static const char *const names[] = {
		NULL,	    "SIGHUP",  "SIGINT",    "SIGQUIT", "SIGILL",  "SIGTRAP",   "SIGABRT",
		"SIGBUS",   "SIGFPE",  "SIGKILL",   "SIGUSR1", "SIGSEGV", "SIGUSR2",   "SIGPIPE",
		"SIGALRM",  "SIGTERM", "SIGSTKFLT", "SIGCHLD", "SIGCONT", "SIGSTOP",   "SIGTSTP",
		"SIGTTIN",  "SIGTTOU", "SIGURG",    "SIGXCPU", "SIGXFSZ", "SIGVTALRM", "SIGPROF",
		"SIGWINCH", "SIGIO",   "SIGPWR",    "SIGSYS",
	};

	return (unsigned int)number < COUNT_OF(names) ? names[number] : NULL;
}

/* SIGQUIT to SIGFPE, SIGSEGV, SIGXCPU, SIGXFSZ and SIGSYS. */
bool signal_is_crash(int number)
{
	return (number >= 3 && number <= 8) || number == 11 || number == 24 || number == 25 ||
	       number == 31;
}

char *crash_describe(const struct crash *crash, const char *program)
{
	char thread[PHRASE_SIZE] = "", place[PHRASE_SIZE] = "", access[PHRASE_SIZE] = "";

	if (crash->tid != TID_UNKNOWN)
		snprintf(thread, sizeof(thread), ", thread %" PRId32, crash->tid);
	if (crash->has_pc)
		snprintf(place, sizeof(place), " at 0x%" PRIx64, crash->pc);
	if (crash->has_address)
		snprintf(access, sizeof(access), ", accessing 0x%" PRIx64, crash->address);
	return text_format("%s (pid %" PRId32 "%s) died of %s%s%s", program ?: "a process",
			   crash->pid, thread, signal_name(crash->signal) ?: "a signal", place,
			   access);
}

const char *crash_find_program(const struct crash *crash, const history_log *history)
{
	const char *name = NULL;

	array_for_each(event, history)
		if (event->tid == crash->pid && event->name[0] && event->time_ns <= crash->time_ns)
			name = event->name;
	return name;
}
