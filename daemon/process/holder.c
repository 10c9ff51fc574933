/* SPDX-License-Identifier: Apache-2.0 */
/* The life of a thread that occupies a CPU. */
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "daemon/hw/clock.h"
#include "daemon/process/hold-private.h"

/* An owner that has been blocked for this long may be waiting for the helper. */
#define SHORT_STALL (300 * MICROSECOND)
/* The owner may be late for a lock that the program has, and then the program must go on. */
#define PATIENCE_AFTER_ALARM (10 * MILLISECOND)

/* The compiler counts an asm's lines to place its branches, so .rept would mislead it. */
#define TIMES_8(text) text text text text text text text text

enum { SPINS_BETWEEN_LOOKS = 256 };

bool hold_begin(struct hold *hold)
{
	unsigned int round = hold->round & ~1U;
	uint64_t now = now_ns();

	if (!atomic_compare_exchange_strong(&hold->round, &round, round + 1))
		return false;
	hold->began = now;
	return true;
}

void hold_do_shared_work(struct hold *hold)
{
	struct shared_work *work = &hold->work;

	for (size_t count; (count = work->unclaimed);) {
		if (!atomic_compare_exchange_strong(&work->unclaimed, &count, count - 1))
			continue;
		work->run(work->context, count - 1);
		if (--work->unfinished == 0)
			sem_post(&work->finished);
	}
}

/* Trace grows with branches, and this thread may be traced, so it takes as few as it can. */
static void spin(struct hold *hold, unsigned int round)
{
	for (int i = 0; i < SPINS_BETWEEN_LOOKS && hold->round == round && !hold->work.unclaimed;
	     i++)
		__asm__ volatile(TIMES_8(TIMES_8(TIMES_8("nop\n"))));
}

/* An owner that uses no CPU time may be waiting for something that the hold keeps from running. */
static void occupy(const struct holder *holder, unsigned int round)
{
	struct hold *hold = holder->hold;
	uint64_t owner_time = 0, last_progress = 0;
	bool has_helped = false;

	while (hold->round == round && !hold->has_lapsed) {
		uint64_t latest = clock_nanoseconds(hold->owner_clock);

		if (latest != owner_time)
			last_progress = now_ns();
		else if (now_ns() - last_progress > hold->patience && hold->round == round)
			hold->has_lapsed = true;
		owner_time = latest;
		if (!has_helped && now_ns() - last_progress > SHORT_STALL) {
			has_helped = true;
			if (!hold->is_taken && hold->round == round)
				hold_raise_helper(hold, hold->idle_priority);
		}
		if (holder->is_spare) {
			sched_yield();
			continue;
		}
		spin(hold, round);
		hold_do_shared_work(hold);
	}
}

/* The kernel moves the threads off a CPU that goes offline, and does not move them back. */
static bool go_home(const struct holder *holder)
{
	cpu_set_t home;

	CPU_ZERO(&home);
	CPU_SET(holder->cpu, &home);
	return sched_setaffinity(0, sizeof(home), &home) == 0;
}

static void spring(struct hold *hold, bool is_trap)
{
	if (is_trap)
		hold->was_sprung = true;
	if (!hold_begin(hold))
		return;
	if (!is_trap)
		hold->patience = PATIENCE_AFTER_ALARM;
	set_priority(hold->owner, hold->idle_priority + OWNER_RANK);

	array_for_each(holder, &hold->holders)
		if (!holder->is_spare)
			eventfd_write(holder->bell, 1);
	eventfd_write(hold->sprung, 1);
}

static void await_call(struct holder *holder)
{
	struct epoll_event calls[4];
	int count = epoll_wait(holder->epoll, calls, COUNT_OF(calls), -1);

	for (int i = 0; i < count; i++)
		if (calls[i].data.fd != holder->bell)
			spring(holder->hold, calls[i].data.fd != holder->hold->alarm);
}

void *holder_run(void *argument)
{
	struct holder *holder = argument;
	struct hold *hold = holder->hold;

	go_home(holder);
	for (await_call(holder); !hold->is_ending; await_call(holder)) {
		unsigned int round = hold->round;
		bool is_home = round % 2 && go_home(holder);

		holder->arrival = round;
		sem_post(&hold->arrivals);
		if (is_home)
			occupy(holder, round);
	}
	return NULL;
}
