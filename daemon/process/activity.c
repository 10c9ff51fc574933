/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/activity.h"

#include "daemon/hw/perf-event.h"

enum { ANY_CPU = -1 };

static void add_counter(struct activity *activity, pid_t tid, int cpu)
{
	struct perf_event_attr attributes = perf_attributes(PERF_TYPE_SOFTWARE, tid);
	cleanup_error struct cst_error *error = NULL;
	cleanup_close int fd = -1;

	attributes.config = PERF_COUNT_SW_TASK_CLOCK;
	/* A user without root must ask for this. The clock counts kernel time all the same. */
	attributes.exclude_kernel = 1;
	fd = perf_open(&attributes, tid, cpu, &error);
	if (fd >= 0 && array_append(&activity->counters, fd))
		take_fd(&fd);
	else if (!error || cst_error_errno(error) != ESRCH)
		activity_end(activity);
}

void activity_attach(struct activity *activity, pid_t tid, const cpu_set_t *cpus)
{
	bool has_every_cpu = CPU_COUNT(cpus) >= sysconf(_SC_NPROCESSORS_ONLN);

	if (has_every_cpu && !activity->has_failed)
		add_counter(activity, tid, ANY_CPU);
	for (int cpu = 0; cpu < CPU_SETSIZE && !has_every_cpu && !activity->has_failed; cpu++)
		if (CPU_ISSET(cpu, cpus))
			add_counter(activity, tid, cpu);
}

uint64_t activity_read(const struct activity *activity)
{
	uint64_t total = 0, count;

	array_for_each(fd, &activity->counters) {
		if (read(*fd, &count, sizeof(count)) != sizeof(count))
			return ACTIVITY_UNKNOWN;
		total += count;
	}
	return activity->counters.count ? total : ACTIVITY_UNKNOWN;
}

void activity_end(struct activity *activity)
{
	array_for_each(fd, &activity->counters)
		close(*fd);
	array_free(&activity->counters);
	activity->has_failed = true;
}
