/* SPDX-License-Identifier: Apache-2.0 */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/timerfd.h>

#include "daemon/hw/clock.h"
#include "daemon/hw/perf-event.h"
#include "daemon/process/hold-private.h"

/* Far less than the 950 ms after which the kernel takes a CPU from real-time threads. */
#define USUAL_PATIENCE (100 * MILLISECOND)
#define PATIENCE_FOR_WORK (500 * MILLISECOND)

enum { STACK_SIZE = 256 << 10, TRAP_RING_PAGES = 2, ANY_CPU = -1 };

static int watch(const struct holder *holder, int fd)
{
	struct epoll_event interest = { .events = EPOLLIN | EPOLLET, .data.fd = fd };

	return fd < 0 ? -1 : epoll_ctl(holder->epoll, EPOLL_CTL_ADD, fd, &interest);
}

static int start_holder(struct holder *holder, struct cst_error **error)
{
	pthread_attr_t attributes;
	int cause;

	holder->epoll = epoll_create1(EPOLL_CLOEXEC);
	holder->bell = eventfd(0, EFD_CLOEXEC);
	if (watch(holder, holder->bell) < 0 ||
	    (!holder->is_spare && watch(holder, holder->hold->alarm) < 0))
		return error_from_errno(error, errno, "cannot prepare a real-time thread");
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	cause = pthread_create(&holder->thread, &attributes, holder_run, holder);
	pthread_attr_destroy(&attributes);
	holder->has_thread = cause == 0;
	cause = cause ?: set_priority(holder->thread, holder->hold->priority);
	return cause ? error_from_errno(error, cause, "cannot start a real-time thread") : 0;
}

static bool add_holders(struct hold *hold, int cpu)
{
	struct holder holder = { .hold = hold, .cpu = cpu, .epoll = -1, .bell = -1 };
	struct holder spare = holder;

	spare.is_spare = true;
	return array_append(&hold->holders, holder) && array_append(&hold->holders, spare);
}

static int set_up(struct hold *hold, const cpu_set_t *cpus, struct cst_error **error)
{
	int cause = set_priority(pthread_self(), hold->priority + OWNER_RANK);

	if (cause)
		return error_from_errno(error, cause, "cannot use real-time scheduling");
	if ((hold->sprung = eventfd(0, EFD_CLOEXEC)) < 0 ||
	    (hold->alarm = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) < 0)
		return error_from_errno(error, errno, "cannot prepare a real-time thread");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, cpus) && !add_holders(hold, cpu))
			return error_no_memory(error);
	array_for_each(holder, &hold->holders)
		if (start_holder(holder, error) < 0)
			return -1;
	return 0;
}

DEFINE_CLEANUP(struct hold *, hold_free)

struct hold *hold_new(const cpu_set_t *cpus, struct cst_error **error)
{
	CLEANUP(hold_free) struct hold *hold = calloc(1, sizeof(*hold));

	if (!hold) {
		error_no_memory(error);
		return NULL;
	}
	hold->sprung = hold->alarm = -1;
	hold->owner = pthread_self();
	hold->priority = hold->idle_priority = 1;
	hold->patience = USUAL_PATIENCE;
	sem_init(&hold->arrivals, 0, 0);
	sem_init(&hold->work.finished, 0, 0);
	pthread_getcpuclockid(pthread_self(), &hold->owner_clock);
	hold->saved_policy = sched_getscheduler(0);
	sched_getparam(0, &hold->saved_parameters);
	return set_up(hold, cpus, error) < 0 ? NULL : TAKE(hold);
}

void hold_free(struct hold *hold)
{
	if (!hold)
		return;
	hold_set_trap(hold, 0, 0);
	hold_set_alarm(hold, NEVER);
	hold->is_ending = hold->has_lapsed = true;
	array_for_each(holder, &hold->holders) {
		if (!holder->has_thread)
			continue;
		eventfd_write(holder->bell, 1);
		pthread_join(holder->thread, NULL);
	}
	array_for_each(holder, &hold->holders) {
		close_at_exit(&holder->epoll);
		close_at_exit(&holder->bell);
	}
	pthread_setschedparam(pthread_self(), hold->saved_policy, &hold->saved_parameters);
	close_at_exit(&hold->sprung);
	close_at_exit(&hold->alarm);
	sem_destroy(&hold->arrivals);
	sem_destroy(&hold->work.finished);
	array_free(&hold->holders);
	free(hold);
}

static bool rank_holders(struct hold *hold, int priority)
{
	bool is_allowed = true;

	array_for_each(holder, &hold->holders)
		is_allowed &= set_priority(holder->thread, priority) == 0;
	return is_allowed;
}

/* The owner must never be below a holder that spins. */
static void outrank(struct hold *hold, int rival)
{
	int wanted = MIN(rival + 1, HIGHEST_PRIORITY);

	hold->was_outranked = rival >= hold->idle_priority;
	if (wanted == hold->priority && wanted == hold->idle_priority)
		return;
	if (wanted > hold->priority &&
	    set_priority(hold->owner, MAX(wanted, hold->idle_priority) + OWNER_RANK) != 0)
		wanted = hold->priority;
	hold->priority = wanted;
	/* A trap can spring at any instant, and must raise the owner above the holders. */
	hold->idle_priority = MAX(hold->idle_priority, wanted);
	rank_holders(hold, wanted);
	hold->idle_priority = wanted;
	set_priority(hold->owner, wanted + OWNER_RANK);
}

/* Nobody knows what priority the thread that springs a trap will have by then. */
static void lie_in_wait(struct hold *hold)
{
	int before = hold->idle_priority;

	if (!hold->has_trap)
		return;
	hold->idle_priority = HIGHEST_PRIORITY;
	if (!rank_holders(hold, HIGHEST_PRIORITY))
		hold->idle_priority = before;
}

void hold_set_helper(struct hold *hold, const pthread_t *thread)
{
	hold->has_helper = false;
	if (thread)
		hold->helper = *thread;
	hold->has_helper = thread;
}

void hold_set_alarm(struct hold *hold, uint64_t time_ns)
{
	struct itimerspec timer = { 0 };

	if (time_ns != NEVER)
		timer.it_value = time_until(time_ns);
	timerfd_settime(hold->alarm, 0, &timer, NULL);
}

/* Sleeping lets the holder of the caller's own CPU arrive too. */
static void await_arrival(struct hold *hold, const struct holder *holder)
{
	uint64_t deadline = clock_nanoseconds(CLOCK_REALTIME) + USUAL_PATIENCE;
	const struct timespec until = { deadline / SECOND, deadline % SECOND };

	while (!holder->is_spare && holder->arrival != hold->round && !hold->has_lapsed)
		if (sem_timedwait(&hold->arrivals, &until) < 0 && errno != EINTR)
			hold->has_lapsed = true;
}

void hold_take(struct hold *hold, int rival_priority, bool one_by_one)
{
	hold->is_taken = true;
	hold_set_alarm(hold, NEVER);
	outrank(hold, rival_priority);
	if (!hold_is_on(hold))
		hold->has_lapsed = false;
	while (sem_trywait(&hold->arrivals) == 0)
		;
	hold_begin(hold);
	array_for_each(holder, &hold->holders) {
		if (!holder->is_spare && holder->arrival != hold->round)
			eventfd_write(holder->bell, 1);
		if (one_by_one)
			await_arrival(hold, holder);
	}
	array_for_each(holder, &hold->holders)
		await_arrival(hold, holder);
	/* Any sooner, and it could keep a holder from its CPU. */
	hold_raise_helper(hold, hold->priority);
}

struct window hold_release(struct hold *hold)
{
	struct window held = { hold->began, now_ns() };

	hold->patience = USUAL_PATIENCE;
	hold->was_sprung = hold->has_lapsed = false;
	hold->round += hold->round % 2;
	hold->is_taken = false;
	lie_in_wait(hold);
	return held;
}

bool hold_is_on(const struct hold *hold)
{
	return hold->round % 2;
}

bool hold_is_intact(const struct hold *hold)
{
	return hold_is_on(hold) && !hold->has_lapsed;
}

void hold_set_patience(struct hold *hold, uint64_t nanoseconds)
{
	hold->patience = nanoseconds ?: USUAL_PATIENCE;
}

void hold_share(struct hold *hold, void (*work)(void *context, size_t index), void *context,
		size_t count)
{
	if (!hold || count < 2) {
		for (size_t i = 0; i < count; i++)
			work(context, i);
		return;
	}
	array_for_each(holder, &hold->holders)
		if (holder->is_spare)
			eventfd_write(holder->bell, 1);
	hold->patience = PATIENCE_FOR_WORK;
	hold->work.run = work;
	hold->work.context = context;
	hold->work.unfinished = count;
	hold->work.unclaimed = count;
	hold_do_shared_work(hold);
	while (sem_wait(&hold->work.finished) < 0)
		;
}

static void remove_trap(struct trap *trap)
{
	if (!trap->ring)
		return;
	munmap(TAKE(trap->ring), TRAP_RING_PAGES * getpagesize());
	close(trap->fd);
}

static void set_trap(const struct holder *holder, struct trap *trap, pid_t tid, int cpu,
		     unsigned int kinds)
{
	struct perf_event_attr attributes = perf_dummy_attributes(tid);
	cleanup_close int fd = -1;
	void *ring = MAP_FAILED;

	attributes.inherit = cpu != ANY_CPU;
	attributes.task = 1;
	attributes.comm = !!(kinds & TRAP_EXECS);
	attributes.mmap = !!(kinds & TRAP_MAPPINGS);
	fd = perf_open(&attributes, tid, cpu, NULL);
	/* Nobody reads the reports, and a ring that is mapped read-only never fills. */
	if (fd >= 0)
		ring = mmap(NULL, TRAP_RING_PAGES * getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		return;
	*trap = (struct trap){ ring, take_fd(&fd) };
	if (watch(holder, trap->fd) < 0)
		remove_trap(trap);
}

/* A new thread can start at once on any CPU, so the report of its birth must wake every holder. */
void hold_set_trap(struct hold *hold, pid_t tid, unsigned int kinds)
{
	array_for_each(holder, &hold->holders) {
		if (holder->is_spare)
			continue;
		remove_trap(&holder->on_own_cpu);
		remove_trap(&holder->on_first_thread);
		if (kinds & TRAP_FIRST_THREAD)
			set_trap(holder, &holder->on_first_thread, tid, ANY_CPU, 0);
		if (kinds & ~TRAP_FIRST_THREAD)
			set_trap(holder, &holder->on_own_cpu, tid, holder->cpu, kinds);
	}
	hold->has_trap = kinds;
	lie_in_wait(hold);
}

int hold_fd(const struct hold *hold)
{
	return hold->sprung;
}

bool hold_was_sprung(const struct hold *hold)
{
	return hold->was_sprung && !hold->was_outranked;
}
