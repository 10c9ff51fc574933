/* SPDX-License-Identifier: Apache-2.0 */
/* Everything about a machine that a plan depends on, read once. It changes nothing. */
#pragma once

#include <sched.h>

#include "daemon/hw/etm.h"
#include "daemon/hw/kernel.h"

struct survey_unit {
	struct etm etm; /* only the device is set if there is a @problem with reading it */
	const char *problem; /* why it cannot be used, to follow "CPU 3 is not traced: "; or NULL */
	bool is_taken; /* the problem is that someone has enabled it */
	bool may_sleep; /* deep idle could wipe its settings */
};

struct survey_sink {
	const struct device *device;
	uint64_t size;
	uint32_t perf_id;
	bool is_resizable;
	bool is_selected; /* enable_sink, which is only a flag */
	bool is_running;
	const struct device *user; /* a source that someone has enabled, whose trace flows here */
};

struct survey {
	struct topology *topology;
	struct kernel kernel;
	cpu_set_t online;
	uint64_t page_size;
	bool may_write; /* to sysfs */
	ARRAY(struct survey_unit) units; /* by CPU */
	ARRAY(struct survey_sink) sinks;
};

/* Fills the zeroed @survey, which borrows @topology. */
int survey_read(struct survey *survey, struct topology *topology, struct cst_error **error);
void survey_free(struct survey *survey);

/* NULL if there is none. */
const struct survey_unit *survey_unit_of(const struct survey *survey, int cpu);
const struct survey_sink *survey_sink_of(const struct survey *survey, const struct device *device);
