/* SPDX-License-Identifier: Apache-2.0 */
/* A child calls a function on each CPU, and the decoded trace must show each call. */
#pragma once

#include <limits.h>

#include "daemon/plan/request.h"

struct self_test {
	char sink[NAME_MAX + 1];
	cpu_set_t cpus; /* on which the function was traced and decoded, call for call */
	bool has_thread_ids; /* the child's own ID was in the trace */
	const char *thread_id_problem, *timestamp_problem; /* as in the plan */
};

/* Leaves the capture at @path, even if it shows too little. Block signals first. */
int self_test_run(enum backend backend, const char *path, struct self_test *result,
		  struct cst_error **error);
