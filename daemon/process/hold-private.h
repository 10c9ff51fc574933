/* SPDX-License-Identifier: Apache-2.0 */
/* What a hold's owner and its threads share. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "daemon/process/hold.h"

enum {
	/* A helper runs one priority above the holders, and the owner two. */
	HELPER_RANK = 1,
	OWNER_RANK = 2,
	HIGHEST_PRIORITY = 99 - OWNER_RANK,
};

/* A perf event whose reports wake a holder. A zeroed one is not set. */
struct trap {
	void *ring;
	int fd;
};

/* The thread that occupies one CPU. */
struct holder {
	struct hold *hold;
	pthread_t thread;
	int cpu;
	/* Shared work can sleep on a lock. A spare does none, and keeps the CPU meanwhile. */
	bool is_spare;
	int epoll, bell;
	struct trap on_own_cpu, on_first_thread;
	_Atomic unsigned int arrival; /* the last round for which it took its CPU */
	bool has_thread;
};

struct shared_work {
	void (*run)(void *context, size_t index);
	void *context;
	_Atomic size_t unclaimed, unfinished;
	sem_t finished;
};

struct hold {
	ARRAY(struct holder) holders;
	_Atomic unsigned int round; /* odd while the hold is on */
	_Atomic uint64_t began, patience;
	_Atomic bool is_taken; /* by the owner, where it may also have begun by itself */
	_Atomic bool has_lapsed, was_sprung, is_ending;
	sem_t arrivals;
	int sprung; /* an eventfd */
	int alarm; /* a timerfd */
	struct shared_work work;
	pthread_t owner, helper;
	_Atomic bool has_helper;
	clockid_t owner_clock; /* its CPU time */
	int priority; /* of the holders during a hold */
	int idle_priority; /* between holds, when only a trap can wake them */
	bool has_trap;
	bool was_outranked; /* by a thread that may have sprung it */
	int saved_policy;
	struct sched_param saved_parameters;
};

/* Returns 0 or an error number. */
static inline int set_priority(pthread_t thread, int priority)
{
	return pthread_setschedparam(thread, SCHED_FIFO,
				     &(struct sched_param){ .sched_priority = priority });
}

static inline void hold_raise_helper(const struct hold *hold, int holder_priority)
{
	if (hold->has_helper)
		set_priority(hold->helper, holder_priority + HELPER_RANK);
}

/* The body of a holder's thread. @argument is its struct holder. */
void *holder_run(void *argument);
/* Switches the hold on. False if it was on already. */
bool hold_begin(struct hold *hold);
void hold_do_shared_work(struct hold *hold);
