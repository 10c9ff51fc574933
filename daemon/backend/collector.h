/* SPDX-License-Identifier: Apache-2.0 */
/* A back end at work: it switches tracing on and off, watches the sinks fill, and empties them. */
#pragma once

#include "daemon/backend/spool.h"
#include "daemon/backend/trace-path.h"

/* What one core can make on silicon, in bytes a microsecond. */
enum { CORE_TRACE_RATE = 250 };

struct collector {
	const struct collector_methods *methods;
	struct trace_path *trace_path;
	const struct plan *plan;
	struct cst_unit *units; /* by the plan's sources */
	uint64_t started, stopped; /* the latest moments */
	bool is_running;
	bool is_narrow; /* it follows one thread, and must be widened before another runs */
	bool is_wide; /* it traces every thread of its CPUs */
	bool has_collided; /* trace was lost as two CPUs started or stopped together */
	size_t failed_starts; /* that the perf driver reported only by an empty record */
};

/* How soon the sinks need emptying. */
struct fill {
	uint64_t due; /* the first moment at which one could be half full; NEVER if none is watched
		       */
	bool is_due; /* stop and drain now */
	bool has_backlog; /* draining without a stop would help */
};

enum stop_kind {
	STOP_UNITS, /* each finishes its packet and its CPU leaves user space */
	STOP_SINKS, /* quicker and needs no other CPU, where the back end can do it */
};

struct collector_methods {
	/* Adds a thread and those that it starts, or EVERY_THREAD, unless it is wide already. */
	int (*attach)(struct collector *collector, pid_t tid, struct cst_error **error);
	/* While stopped and drained. Only a narrow collector has it called. */
	int (*widen)(struct collector *collector, struct cst_error **error);
	/* Whatever was not drained is lost. */
	int (*start)(struct collector *collector, struct cst_error **error);
	int (*stop)(struct collector *collector, enum stop_kind kind, struct cst_error **error);
	int (*check)(struct collector *collector, struct fill *fill, struct cst_error **error);
	/* Pieces that began from @joins_from on may become one fragment. */
	int (*drain)(struct collector *collector, struct spool *spool, uint64_t joins_from,
		     struct cst_error **error);
	void (*free)(struct collector *collector);
};

struct collector *sysfs_collector_new(struct trace_path *trace_path, struct cst_error **error);
/* @epoll becomes readable when the collector wants a check. */
struct collector *perf_collector_new(struct trace_path *trace_path, int epoll,
				     struct cst_error **error);
void collector_free(struct collector *collector);

/* These two do nothing if it is so already. */
int collector_start(struct collector *collector, struct cst_error **error);
int collector_stop(struct collector *collector, enum stop_kind kind, struct cst_error **error);
int collector_check(struct collector *collector, struct fill *fill, struct cst_error **error);

/* A ring that watches the kernel must never wait for another CPU, which may be locked up. */
static inline bool plan_fears_lockup(const struct plan *plan)
{
	return plan->request->ring && plan->request->kernel && plan->request->scope == SCOPE_ALL;
}

/* For the back ends. @size is that of the structure which begins with a collector. */
void *collector_new(size_t size, const struct collector_methods *methods,
		    struct trace_path *trace_path, struct cst_error **error);
void collector_read_units(struct collector *collector);
size_t sink_source_count(const struct plan *plan, size_t sink);
/* Whether the sink is large enough to be emptied in time, and is meant to be. */
bool sink_is_watched(const struct plan *plan, size_t sink);
enum cst_framing sink_framing(const struct plan *plan, size_t sink);
/* What the sink could have taken in since @time_ns. */
uint64_t sink_worst_use(const struct plan *plan, size_t sink, uint64_t time_ns);
void fill_add(struct fill *fill, const struct plan *plan, size_t sink, uint64_t used,
	      uint64_t size);
