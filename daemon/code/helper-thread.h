/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "common/util/macros.h"

/* Starts a thread with a small stack that takes no signal. Returns 0 or an errno. */
static inline int helper_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	enum { STACK_SIZE = 256 << 10 };
	pthread_attr_t attributes;
	sigset_t all, saved;
	int cause;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	cause = pthread_create(thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return cause;
}
