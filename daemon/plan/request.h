/* SPDX-License-Identifier: Apache-2.0 */
/* Everything that a user can ask of a recording, on the command line or in a profile. */
#pragma once

#include <sched.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/util/array.h"
#include "common/util/error.h"
#include "daemon/plan/filter-syntax.h"
#include "daemon/plan/trigger-syntax.h"

enum scope { SCOPE_COMMAND, SCOPE_PID, SCOPE_ALL, SCOPE_CGROUP };
enum backend { BACKEND_AUTO, BACKEND_SYSFS, BACKEND_PERF };

/* A zeroed request holds the defaults. Times are in nanoseconds, and 0 is "not given". */
struct request {
	enum scope scope;
	pid_t pid;
	char *cgroup, *unit; /* SCOPE_CGROUP has one of these, as it was typed */
	cpu_set_t cpus; /* empty for all */
	char *sink;
	enum backend backend;
	uint64_t duration, window, every;
	uint64_t buffer_size, max_size, sync_period; /* bytes */
	bool user, kernel; /* ask request_traces_user(), since neither means user */
	bool no_timestamps, cycles, return_stack, branch_broadcast, stall;
	bool pause, no_pause; /* ask request_pauses(), since the default depends on the scope */
	bool no_images, ring, no_idle_hold;
	filter_spec_list filters; /* from both "filter" and "exclude" */
	function_trigger_list triggers;
	uint64_t after; /* how long to trace on after a trigger */
	uint64_t captures; /* how many triggers to save */
	bool keeps_panics; /* in reserved memory, where a sink has that */
	bool runs_all_the_time; /* so its ring is by default no larger than it must be */
};

struct request_option {
	const char *name; /* without dashes */
	const char *argument; /* as --help shows it; NULL for a flag */
	const char *help;
	int (*parse)(struct request *request, const struct request_option *option,
		     const char *value, struct cst_error **error);
	size_t field;
};

/* Ends with a NULL name. */
extern const struct request_option request_options[];

/*
 * Sets one option. A flag takes NULL for true, or true, false, yes, no, on or off, and has an
 * opposite with or without "no-". "cpu", "filter", "exclude" and "trigger" add up when repeated.
 * An unknown @name is CST_ERROR_NOT_FOUND, with a suggestion as the hint; a bad value is
 * CST_ERROR_BAD_ARGUMENT. The message does not say where the value came from.
 */
int request_set(struct request *request, const char *name, const char *value,
		struct cst_error **error);
/* Refuses options that contradict each other. */
int request_check(const struct request *request, struct cst_error **error);
void request_free(struct request *request);

const char *backend_name(enum backend backend);

static inline bool request_traces_user(const struct request *request)
{
	return request->user || !request->kernel;
}

/* Whether whole CPUs must be traced, as no list of threads says what is wanted. */
static inline bool request_is_cpu_wide(const struct request *request)
{
	return request->scope == SCOPE_ALL || request->scope == SCOPE_CGROUP;
}

/* Whether what is traced is to be kept from running while a sink is drained. */
static inline bool request_pauses(const struct request *request)
{
	return request->pause || (request->scope == SCOPE_COMMAND && !request->no_pause);
}

static inline bool request_wants_cpu(const struct request *request, int cpu)
{
	return CPU_COUNT(&request->cpus) == 0 || CPU_ISSET(cpu, &request->cpus);
}
