/* SPDX-License-Identifier: Apache-2.0 */
/* Everything about a machine that a plan depends on, read once. It changes nothing. */
#pragma once

#include <sched.h>

#include "daemon/hw/etm.h"
#include "daemon/hw/kernel.h"
#include "daemon/hw/panic-memory.h"

struct unit_state {
	struct etm etm; /* only the device is set if there is a @problem with reading it */
	const char *problem; /* why it cannot be used, to follow "CPU 3 is not traced: "; or NULL */
	bool is_taken; /* the problem is that someone has enabled it */
	bool has_deep_idle;
	bool may_sleep; /* deep idle could wipe its settings */
};

struct sink_state {
	const struct device *device;
	uint64_t size;
	uint32_t perf_id;
	enum panic_support panic;
	bool is_resizable;
	bool is_contiguous; /* its buffer must be one piece of physical memory */
	bool is_selected; /* enable_sink, which is only a flag */
	bool is_running;
	const struct device *user; /* a source that someone has enabled, whose trace flows here */
};

/* What only a trace can show. Until one has, the units are taken at their word. */
struct probe_findings {
	bool is_probed;
	bool lacks_thread_ids, has_frozen_clock;
	uint64_t stop_time; /* how long it took to stop one unit, in nanoseconds */
};

struct hardware_state {
	struct topology *topology;
	struct kernel kernel;
	cpu_set_t online;
	uint64_t page_size;
	bool may_write; /* to sysfs */
	ARRAY(struct unit_state) units; /* by CPU */
	ARRAY(struct sink_state) sinks;
	struct probe_findings through_sysfs, through_perf;
};

/* Fills the zeroed @hardware, which borrows @topology. */
int hardware_state_read(struct hardware_state *hardware, struct topology *topology,
			struct cst_error **error);
void hardware_state_free(struct hardware_state *hardware);

/* NULL if there is none. */
const struct unit_state *hardware_state_unit_of(const struct hardware_state *hardware, int cpu);
const struct sink_state *hardware_state_sink_of(const struct hardware_state *hardware,
						const struct device *device);
