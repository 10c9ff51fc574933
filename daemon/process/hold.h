/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Pauses a program by scheduling alone: a real-time thread spins on each traced CPU. The program is
 * only preempted, so a thread that sleeps stays asleep, and nothing is left to undo if the recorder
 * dies. Everything else on those CPUs waits too, kernel workers included, so a hold must be short
 * and the holder must not wait for them. If it does stall, the hold lapses by itself.
 */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/format/history.h"
#include "common/util/error.h"

struct hold;

enum trap_kind {
	TRAP_FIRST_THREAD = 1 << 0, /* the given thread starts another, which is held too */
	/* These apply to the threads that it starts as well. A birth or an exit also springs them.
	 */
	TRAP_EXECS = 1 << 1,
	TRAP_MAPPINGS = 1 << 2,
};

/* Makes the calling thread real-time until hold_free(). Only that thread may use the hold. */
struct hold *hold_new(const cpu_set_t *cpus, struct cst_error **error);
void hold_free(struct hold *hold);

/*
 * Names a thread that shares locks with the caller, or with NULL none. A hold lets it run, as it
 * may have been preempted with one. The caller takes its priority away again afterwards.
 */
void hold_set_helper(struct hold *hold, const pthread_t *thread);

/*
 * Takes every CPU, at once or @one_by_one, from threads of up to the real-time @rival_priority.
 * Call it also when a trap has begun the hold.
 */
void hold_take(struct hold *hold, int rival_priority, bool one_by_one);
/* Gives the time from when the first CPU was taken. */
struct window hold_release(struct hold *hold);
bool hold_is_on(const struct hold *hold);
/* Whether every CPU was taken, and none has been given up since. */
bool hold_is_intact(const struct hold *hold);
/* How long the caller may be blocked before the hold lapses; 0 for the usual time. */
void hold_set_patience(struct hold *hold, uint64_t nanoseconds);

/* Calls @work for each index below @count, on all the held CPUs. @hold may be NULL or off. */
void hold_share(struct hold *hold, void (*work)(void *context, size_t index), void *context,
		size_t count);

/*
 * Has the hold begin by itself when @tid does one of @kinds, before that
 * thread is back in user code: the kernel's report of the act wakes our thread on the same CPU.
 * This replaces any earlier trap, and no @kinds at all leaves none. So does a failure.
 */
void hold_set_trap(struct hold *hold, pid_t tid, unsigned int kinds);
/* Has the hold begin by itself at @time_ns, in case the caller is held up. NEVER cancels that. */
void hold_set_alarm(struct hold *hold, uint64_t time_ns);

/* Becomes readable when the hold begins by itself. Watch it edge-triggered. */
int hold_fd(const struct hold *hold);
/* After hold_take(): whether a trap has sprung, and caught its thread in time. */
bool hold_was_sprung(const struct hold *hold);
