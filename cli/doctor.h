/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of `cstrace doctor`. */
#pragma once

#include "daemon/hw/hardware-state.h"
#include "daemon/plan/request.h"

enum severity { FINDING_OK, FINDING_WARNING, FINDING_FAILURE };

struct doctor {
	struct hardware_state hardware;
	struct cst_error *lock_error;
	bool has_recovered; /* from a cstrace that was killed */
	const char *topic;
	enum severity worst;
	char *next_step; /* that of the first finding as bad as @worst */
};

/* Prints a line under the current topic. @next_step is NULL where there is nothing to do. */
PRINTF_LIKE(4, 5)
void doctor_report(struct doctor *doctor, enum severity finding, const char *next_step,
		   const char *format, ...);

void doctor_report_error(struct doctor *doctor, enum severity finding,
			 const struct cst_error *error);

/* The checks that only read. */
void doctor_examine(struct doctor *doctor);

struct self_test {
	char sink[NAME_MAX + 1];
	cpu_set_t cpus; /* on which the function was traced and decoded, call for call */
	bool expects_thread_ids, has_thread_ids;
};

/* Traces a known function on each CPU, and decodes it. */
int doctor_self_test(enum backend backend, struct self_test *result, struct cst_error **error);
