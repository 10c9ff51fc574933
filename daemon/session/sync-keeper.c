/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/session/sync-keeper.h"

#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include "daemon/code/helper-thread.h"
#include "daemon/hw/clock.h"
#include "daemon/hw/perf-event.h"
#include "daemon/hw/tracepoint.h"
#include "daemon/plan/unit-setup.h"

/* The threads' own time counts as work too, and must not be enough to keep them going. */
#define SHORTEST_SLICE MILLISECOND

enum {
	/* Work for this share of the ring is counted, and as much again may not be reported yet. */
	SHARE_OF_RING = 4,
	/* The least trace that each of these makes, in bytes. */
	INDIRECT_CALL_SIZE = 2,
	SYSTEM_CALL_SIZE = 32,
};

struct sync_maker {
	struct sync_keeper *keeper;
	pthread_t thread;
	sem_t go;
	int cpu;
};

struct sync_keeper {
	const struct plan *plan;
	ARRAY(struct sync_maker) makers; /* it does not move once they run */
	struct perf_set work; /* a sample for each @slice that a CPU works; or empty */
	uint64_t slice;
	pthread_t pacer;
	int ending; /* an eventfd */
	bool has_pacer;
	_Atomic bool is_on, is_ending;
};

DEFINE_CLEANUP(struct sync_keeper *, sync_keeper_free)

bool sync_keeper_is_of_use(const struct plan *plan)
{
	return plan->request->ring && plan_shares_sinks(plan) && plan->sinks.items[0].size &&
	       !filters_have(plan->filters, FILTER_INCLUDE) &&
	       !filters_have(plan->filters, FILTER_START);
}

static NOINLINE void do_nothing(void)
{
	__asm__ volatile("");
}

static void make_sync(const struct plan *plan)
{
	void (*volatile call)(void) = do_nothing;
	uint64_t period = setup_sync_period(plan);

	if (request_traces_user(plan->request))
		for (uint64_t made = 0; made <= period; made += INDIRECT_CALL_SIZE)
			call();
	else
		for (uint64_t made = 0; made <= period; made += SYSTEM_CALL_SIZE)
			syscall(SYS_getppid);
}

/* Only root may, and a policy that the user chose is left alone. */
static void become_urgent(void)
{
	if (sched_getscheduler(0) == SCHED_OTHER)
		pthread_setschedparam(pthread_self(), SCHED_FIFO,
				      &(struct sched_param){ .sched_priority = 1 });
}

/* The kernel moves a thread away for good when its CPU goes offline. */
static void *make_syncs(void *argument)
{
	struct sync_maker *maker = argument;
	cpu_set_t own;

	CPU_ZERO(&own);
	CPU_SET(maker->cpu, &own);
	become_urgent();
	sched_setaffinity(0, sizeof(own), &own);
	while (!maker->keeper->is_ending)
		if (sem_wait(&maker->go) == 0 && !maker->keeper->is_ending &&
		    (sched_getcpu() == maker->cpu || sched_setaffinity(0, sizeof(own), &own) == 0))
			make_sync(maker->keeper->plan);
	return NULL;
}

/* Returns how many slices of work there have been. Without samples, every CPU counts as busy. */
static size_t await_work(struct sync_keeper *keeper)
{
	bool is_blind = !keeper->work.events.count;
	struct ring_record next;
	struct epoll_event ready;
	size_t count = 0;

	epoll_wait(keeper->work.epoll, &ready, 1,
		   is_blind ? (int)(keeper->slice / MILLISECOND) : -1);
	while (perf_set_next(&keeper->work, NEVER, &next))
		count++;
	return is_blind ? keeper->makers.count : count;
}

static void *pace(void *argument)
{
	struct sync_keeper *keeper = argument;
	size_t slices = 0;
	int waiting;

	become_urgent();
	while (!keeper->is_ending) {
		slices += await_work(keeper);
		if (slices < keeper->makers.count)
			continue;
		slices = 0;
		array_for_each(maker, &keeper->makers)
			if (keeper->is_on && sem_getvalue(&maker->go, &waiting) == 0 &&
			    waiting <= 0)
				sem_post(&maker->go);
	}
	return NULL;
}

/* This tracepoint counts the nanoseconds that threads run, and so is silent on an idle CPU. */
static void watch_work(struct sync_keeper *keeper)
{
	struct perf_event_attr attributes = perf_attributes(PERF_TYPE_TRACEPOINT, EVERY_THREAD);
	unsigned int id;
	cleanup_free char *format = tracepoint_format("sched/sched_stat_runtime", &id, NULL);

	if (!format)
		return;
	attributes.config = id;
	attributes.sample_period = keeper->slice;
	attributes.wakeup_events = 1;
	if (perf_set_add_each_cpu(&keeper->work, &attributes, EVERY_THREAD, NULL) < 0)
		perf_set_free(&keeper->work);
}

static uint64_t choose_slice(const struct plan *plan)
{
	uint64_t size = (plan->request->max_size ?: UINT64_MAX) / plan->sinks.count;

	array_for_each(sink, &plan->sinks)
		size = MIN(size, sink->size);
	return MAX(size / SHARE_OF_RING / CORE_TRACE_RATE * MICROSECOND / plan->sources.count,
		   SHORTEST_SLICE);
}

/* Returns 0 or an errno. */
static int start_threads(struct sync_keeper *keeper)
{
	int cause;

	if (!array_reserve(&keeper->makers, keeper->plan->sources.count))
		return ENOMEM;
	array_for_each(source, &keeper->plan->sources) {
		struct sync_maker *maker = &keeper->makers.items[keeper->makers.count];

		*maker = (struct sync_maker){ .keeper = keeper, .cpu = source->device->cpu };
		sem_init(&maker->go, 0, 0);
		if ((cause = helper_thread_start(&maker->thread, make_syncs, maker)))
			return cause;
		keeper->makers.count++;
	}
	cause = helper_thread_start(&keeper->pacer, pace, keeper);
	keeper->has_pacer = cause == 0;
	return cause;
}

static int set_up(struct sync_keeper *keeper)
{
	struct epoll_event interest = { .events = EPOLLIN };

	keeper->slice = choose_slice(keeper->plan);
	keeper->work.is_sparse = true;
	keeper->work.epoll = epoll_create1(EPOLL_CLOEXEC);
	keeper->ending = eventfd(0, EFD_CLOEXEC);
	if (epoll_ctl(keeper->work.epoll, EPOLL_CTL_ADD, keeper->ending, &interest) < 0)
		return errno;
	watch_work(keeper);
	return start_threads(keeper);
}

struct sync_keeper *sync_keeper_start(const struct plan *plan, struct cst_error **error)
{
	CLEANUP(sync_keeper_free) struct sync_keeper *keeper = calloc(1, sizeof(*keeper));
	int cause = ENOMEM;

	if (keeper) {
		keeper->plan = plan;
		cause = set_up(keeper);
	}
	if (cause == 0)
		return TAKE(keeper);
	error_from_errno(error, cause, "cannot start the threads that keep quiet CPUs in the ring");
	return NULL;
}

void sync_keeper_switch(struct sync_keeper *keeper, bool is_on)
{
	if (keeper)
		keeper->is_on = is_on;
}

/* This changes only the events, and the pacer reads only the rings. */
int sync_keeper_regain_cpu(struct sync_keeper *keeper, int cpu, struct cst_error **error)
{
	return keeper && perf_set_revive(&keeper->work, cpu, error) < 0 ? -1 : 0;
}

void sync_keeper_free(struct sync_keeper *keeper)
{
	if (!keeper)
		return;
	keeper->is_on = false;
	keeper->is_ending = true;
	eventfd_write(keeper->ending, 1);
	if (keeper->has_pacer)
		pthread_join(keeper->pacer, NULL);
	array_for_each(maker, &keeper->makers) {
		sem_post(&maker->go);
		pthread_join(maker->thread, NULL);
		sem_destroy(&maker->go);
	}
	array_free(&keeper->makers);
	perf_set_free(&keeper->work);
	close_at_exit(&keeper->work.epoll);
	close_at_exit(&keeper->ending);
	free(keeper);
}
