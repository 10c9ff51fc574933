/* SPDX-License-Identifier: Apache-2.0 */
/* Decides how to record: back end, sinks, CPUs and settings. It reads and writes nothing. */
#pragma once

#include "daemon/hw/topology.h"
#include "daemon/plan/filter.h"

/* What one core is taken to make at most, in bytes a microsecond. */
enum { CORE_TRACE_RATE = 1000 };
/* The bus into a sink carries no more than the trace of this many cores. */
enum { MOST_CORES_ON_A_BUS = 8 };

struct hardware_state;
struct etm;

struct plan_sink {
	const struct device *device;
	uint64_t size; /* bytes: fixed for an ETF or ETB, a power of two under perf, 0 for a TPIU */
	uint64_t most; /* the largest size that the kernel is likely to grant */
	bool is_resizable; /* @size is only the first to try; halve it while the kernel refuses */
	bool keeps_panic; /* its trace outlives a panic and a warm reset */
	uint64_t perf_config[4]; /* config to config3, for the events that write to this sink */
};

struct plan_source {
	const struct device *device; /* gives the name and the CPU */
	const struct etm *etm;
	size_t sink; /* an index into the plan's sinks */
};

struct plan {
	const struct request *request;
	const filter_list *filters;
	enum backend backend; /* never BACKEND_AUTO */
	ARRAY(struct plan_source) sources; /* by CPU; never empty */
	ARRAY(struct plan_sink) sinks; /* several where CPUs have their own, as with TRBE */
	cpu_set_t cpus; /* those of the sources */
	bool has_timestamps, has_thread_ids;
	bool is_in_pid_namespace; /* the recorder */
	const char *timestamp_problem, *thread_id_problem; /* why it cannot have them, or NULL */
	bool holds_idle;
	/* Deep idle is allowed and can wipe a unit, so perf's events must follow threads. */
	bool may_lose_idle_units;
	uint32_t perf_type;
	char *perf_filter; /* for PERF_EVENT_IOC_SET_FILTER, or NULL */
	ARRAY(char *) notes; /* to tell the user before starting: CPUs left out, a small sink... */
};

/* Fills the zeroed @plan, which borrows from the other three. Free it after a failure too. */
int plan_make(struct plan *plan, const struct request *request, const filter_list *filters,
	      const struct hardware_state *hardware, struct cst_error **error);
void plan_free(struct plan *plan);

bool plan_keeps_panic(const struct plan *plan);
bool plan_shares_sinks(const struct plan *plan);

size_t sink_source_count(const struct plan *plan, size_t sink);
/* Such as "tmc_etr0 (32 MiB, where 64 MiB was asked for)". NULL when memory runs out. */
char *plan_describe_buffers(const struct plan *plan);
/* Whether a resizable buffer is smaller than --buffer-size. */
bool plan_is_short_of_buffer(const struct plan *plan);
/* Whether a larger --buffer-size would give a larger buffer. */
bool plan_buffer_can_grow(const struct plan *plan);
