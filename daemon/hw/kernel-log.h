/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the reports of oopses, warnings and lockups in the kernel's log, as they are printed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/util/error.h"

struct kernel_report {
	uint64_t log_time; /* in nanoseconds of the log's own clock */
	char text[200]; /* its first line, in printable ASCII */
};

/* A descriptor that is readable when the log has grown since this call. */
int kernel_log_open(struct cst_error **error);
/* Reads on to the next report. False at the end of the log. */
bool kernel_log_next(int log, struct kernel_report *report);
/* Whether @record, in the form that /dev/kmsg gives, begins a report. */
bool kernel_log_parse(const char *record, struct kernel_report *report);
/* The moment of @log_time, or 0. The log's clock can be read only by adding a line to it. */
uint64_t kernel_log_time_ns(uint64_t log_time);
