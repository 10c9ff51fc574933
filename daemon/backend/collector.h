/* SPDX-License-Identifier: Apache-2.0 */
/* A back end at work: it switches tracing on and off, watches the sinks fill, and empties them. */
#pragma once

#include "daemon/backend/backend.h"
#include "daemon/backend/fill.h"
#include "daemon/backend/trace-path.h"

struct collector {
	const struct backend_methods *methods;
	struct trace_path *trace_path;
	const struct plan *plan;
	struct cst_unit *units; /* by the plan's sources */
	struct sink_gauge *gauges; /* by the plan's sinks */
	struct hotplug *hotplug;
	history_log switches; /* who ran when, on a shared sink whose trace may lack thread IDs */
	cpu_set_t returned_cpus; /* for the next check to pass on */
	uint64_t started, stopped; /* when it last did each */
	uint64_t next_look; /* when the fill levels must next be read */
	uint64_t last_chance; /* as the latest look found it */
	/*
	 * The caller pauses what is traced around each drain, which therefore loses nothing.
	 * Otherwise a drain is put off for as long as can be. Set it before the first attach.
	 */
	bool drains_are_paused;
	bool lifts_filters; /* for the runs that start while it is set, as to read the clock */
	bool starts_at_exec; /* set before attach: the first true start waits for an exec */
	bool may_lack_thread_ids; /* the kernel gives none for a thread in a PID namespace */
	bool is_running;
	bool can_widen; /* and loses less when it is wide, if several threads run */
	bool is_narrow; /* it follows one thread, and must be widened before another runs */
	bool is_wide; /* it traces every thread of its CPUs */
	bool has_lost_cpu; /* one has run untraced since the start, after being offline */
	bool has_ever_lost_cpu;
	bool has_collided; /* trace was lost as two CPUs started or stopped together */
	size_t failed_starts; /* that the perf driver reported only by an empty record */
};

/* Opens the plan's back end. @epoll becomes readable when the collector wants a check. */
struct collector *collector_open(struct trace_path *trace_path, int epoll,
				 struct cst_error **error);
void collector_free(struct collector *collector);
DEFINE_CLEANUP(struct collector *, collector_free)

/* These two do nothing if it is so already. */
int collector_start(struct collector *collector, struct cst_error **error);
int collector_stop(struct collector *collector, enum stop_kind kind, struct cst_error **error);
/* Call it at every wake-up, and by the time that the last call gave. */
int collector_check(struct collector *collector, struct fill *fill, struct cst_error **error);

/* A ring that watches the kernel must never wait for another CPU, which may be locked up. */
static inline bool plan_fears_lockup(const struct plan *plan)
{
	return plan->request->ring && plan->request->kernel && plan->request->scope == SCOPE_ALL;
}

/*
 * Events that follow a thread stop and start within the scheduler, and miss the switch itself. In a
 * ring they are still better, as other processes would push the program out.
 */
static inline bool plan_wants_whole_switches(const struct plan *plan)
{
	return plan->request->kernel && !plan->request->ring;
}

/* For the back ends. @size is that of the structure which begins with a collector. */
void *collector_new(size_t size, struct trace_path *trace_path, struct cst_error **error);
void collector_read_units(struct collector *collector);
enum cst_framing sink_framing(const struct plan *plan, size_t sink);
