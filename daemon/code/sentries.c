/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/code/sentries.h"

#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "daemon/code/helper-thread.h"
#include "daemon/hw/clock.h"

/* The thread that a sentry has preempted may hold a lock that another sentry waits for. */
#define LONGEST_SPIN (2 * MILLISECOND)

struct sentry {
	struct sentries *all;
	int epoll;
	pthread_t thread;
	bool is_running;
};

struct sentries {
	struct sentry_duties duties;
	pthread_mutex_t lock;
	int end, nudge; /* eventfds */
	struct sentry timer;
	size_t count;
	struct sentry each[];
};

/* Sleeping on the lock would let the preempted thread run on. */
static void lock_without_yielding(struct sentries *sentries)
{
	uint64_t deadline = now_ns() + LONGEST_SPIN;

	while (pthread_mutex_trylock(&sentries->lock) != 0)
		if (now_ns() > deadline)
			return sentries_lock(sentries);
}

static void *stand_guard(void *argument)
{
	const struct sentry *sentry = argument;
	struct sentries *sentries = sentry->all;
	struct epoll_event ready;

	while (TEMP_FAILURE_RETRY(epoll_wait(sentry->epoll, &ready, 1, -1)) == 1 &&
	       ready.data.fd != sentries->end) {
		lock_without_yielding(sentries);
		sentries->duties.on_report(sentries->duties.context);
		sentries_unlock(sentries);
	}
	return NULL;
}

static void *keep_time(void *argument)
{
	struct sentries *sentries = argument;
	struct pollfd news[] = { { sentries->end, POLLIN, 0 }, { sentries->nudge, POLLIN, 0 } };
	eventfd_t count;

	while (!news[0].revents) {
		struct timespec timeout;
		uint64_t next;

		sentries_lock(sentries);
		eventfd_read(sentries->nudge, &count);
		next = sentries->duties.on_timer(sentries->duties.context);
		sentries_unlock(sentries);
		timeout = time_until(next);
		ppoll(news, COUNT_OF(news), next == NEVER ? NULL : &timeout, NULL);
	}
	return NULL;
}

static bool listen_to(int epoll, int fd)
{
	/* Edge-triggered, since an event whose thread has gone reads as hung up for ever. */
	struct epoll_event interest = { .events = EPOLLIN | EPOLLET, .data.fd = fd };

	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &interest) == 0;
}

/*
 * A pause spins at priority 1. If that kept a thread of ours from a lock that it has been granted,
 * the drain would wait for it. The service may not go so high, and never pauses.
 */
static void make_real_time(pthread_t thread)
{
	for (int priority = 2; priority > 0; priority--)
		if (pthread_setschedparam(thread, SCHED_FIFO,
					  &(struct sched_param){ .sched_priority = priority }) == 0)
			return;
}

static int post(struct sentries *sentries, const struct perf_ring *ring)
{
	struct sentry *sentry = &sentries->each[sentries->count++];
	cpu_set_t cpu;
	int cause;

	*sentry = (struct sentry){ .all = sentries, .epoll = epoll_create1(EPOLL_CLOEXEC) };
	if (sentry->epoll < 0 || !listen_to(sentry->epoll, ring->fd) ||
	    !listen_to(sentry->epoll, sentries->end))
		return errno;
	if ((cause = helper_thread_start(&sentry->thread, stand_guard, sentry)) != 0)
		return cause;
	sentry->is_running = true;
	CPU_ZERO(&cpu);
	CPU_SET(ring->cpu, &cpu);
	pthread_setaffinity_np(sentry->thread, sizeof(cpu), &cpu);
	make_real_time(sentry->thread);
	return 0;
}

static int start_timer(struct sentries *sentries)
{
	int cause = helper_thread_start(&sentries->timer.thread, keep_time, sentries);

	sentries->timer.is_running = cause == 0;
	if (cause == 0 && sentries->duties.meets_pauses)
		make_real_time(sentries->timer.thread);
	else if (cause == 0)
		pthread_setschedparam(sentries->timer.thread, SCHED_OTHER,
				      &(struct sched_param){ 0 });
	return cause;
}

static void init_lock(pthread_mutex_t *lock)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(lock, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

int sentries_start(struct sentries **made, const struct perf_set *events,
		   struct sentry_duties duties, struct cst_error **error)
{
	struct sentries *sentries =
		calloc(1, sizeof(*sentries) + events->rings.count * sizeof(struct sentry));
	int cause;

	if (!(*made = sentries))
		return error_no_memory(error);
	sentries->duties = duties;
	init_lock(&sentries->lock);
	sentries->end = eventfd(0, EFD_CLOEXEC);
	sentries->nudge = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	cause = sentries->end < 0 || sentries->nudge < 0 ? errno : 0;
	array_for_each(ring, &events->rings)
		cause = cause ?: post(sentries, ring);
	if (!cause && duties.on_timer)
		cause = start_timer(sentries);
	return cause ? error_from_errno(error, cause, "cannot watch for changes of code") : 0;
}

void sentries_stop(struct sentries *sentries)
{
	if (!sentries)
		return;
	eventfd_write(sentries->end, 1);
	if (sentries->timer.is_running)
		pthread_join(sentries->timer.thread, NULL);
	for (size_t i = 0; i < sentries->count; i++) {
		if (sentries->each[i].is_running)
			pthread_join(sentries->each[i].thread, NULL);
		close_at_exit(&sentries->each[i].epoll);
	}
	close_at_exit(&sentries->end);
	close_at_exit(&sentries->nudge);
	pthread_mutex_destroy(&sentries->lock);
	free(sentries);
}

void sentries_lock(struct sentries *sentries)
{
	pthread_mutex_lock(&sentries->lock);
}

void sentries_unlock(struct sentries *sentries)
{
	pthread_mutex_unlock(&sentries->lock);
}

void sentries_wake_timer(struct sentries *sentries)
{
	eventfd_write(sentries->nudge, 1);
}
