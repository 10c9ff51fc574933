/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/plan/request.h"

#include <stddef.h>
#include <strings.h>

#include "common/util/text.h"
#include "daemon/hw/cpu.h"

#define SYNC_PERIOD_LEAST 256
#define SYNC_PERIOD_MOST (1 << 20)
#define BUFFER_SIZE_LEAST (8 << 10)
#define BUFFER_SIZE_MOST (2ULL << 30) /* the driver keeps the size in 32 bits */
#define OPTION_NAME_SIZE 64

#define PARSER(name)                                                                               \
	static int name(struct request *request, UNUSED const struct request_option *option,       \
			const char *value, struct cst_error **error)
#define FIELD(name) offsetof(struct request, name)

static const char *const backend_names[] = { "auto", "sysfs", "perf" };

static void *field_of(struct request *request, const struct request_option *option)
{
	return (char *)request + option->field;
}

static int refuse(const struct request_option *option, const char *value, const char *expected,
		  struct cst_error **error)
{
	return error_set(error, CST_ERROR_BAD_ARGUMENT, "%s: '%s' is not %s", option->name, value,
			 expected);
}

/* 1 or 0, or -1 for any other word. */
static int truth_of(const char *value)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on" };

	for (size_t i = 0; value && i < COUNT_OF(words); i++)
		if (strcasecmp(value, words[i]) == 0)
			return i % 2;
	return value ? -1 : 1;
}

static int set_scope(struct request *request, enum scope scope, struct cst_error **error)
{
	if (request->scope != SCOPE_COMMAND && request->scope != scope)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "pid, cgroup, unit and all exclude each other");
	request->scope = scope;
	return 0;
}

PARSER(parse_flag)
{
	if (truth_of(value) < 0)
		return refuse(option, value, "true or false", error);
	*(bool *)field_of(request, option) = truth_of(value);
	return 0;
}

PARSER(parse_all)
{
	if (truth_of(value) < 0)
		return refuse(option, value, "true or false", error);
	if (truth_of(value))
		return set_scope(request, SCOPE_ALL, error);
	if (request->scope == SCOPE_ALL)
		request->scope = SCOPE_COMMAND;
	return 0;
}

PARSER(parse_pid)
{
	uint64_t pid;

	if (!text_to_number(value, &pid) || pid == 0 || pid > INT32_MAX)
		return refuse(option, value, "a process ID", error);
	request->pid = pid;
	return set_scope(request, SCOPE_PID, error);
}

PARSER(parse_group)
{
	char **name = field_of(request, option);

	free(*name);
	if (!(*name = strdup(value)))
		return error_no_memory(error);
	if (request->cgroup && request->unit)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "cgroup and unit exclude each other");
	return set_scope(request, SCOPE_CGROUP, error);
}

PARSER(parse_cpus)
{
	cpu_set_t cpus;

	if (!cpu_list_parse(value, &cpus))
		return refuse(option, value, "a list of CPUs such as 0,2-3", error);
	CPU_OR(&request->cpus, &request->cpus, &cpus);
	return 0;
}

PARSER(parse_sink)
{
	size_t length = strlen(value);

	free(request->sink);
	request->sink = NULL;
	if (strcasecmp(value, "auto") == 0)
		return 0;
	/* A shell completes a device's folder with a slash. */
	request->sink = strndup(value, length - (value[length - 1] == '/'));
	return request->sink ? 0 : error_no_memory(error);
}

PARSER(parse_backend)
{
	for (size_t i = 0; i < COUNT_OF(backend_names); i++)
		if (strcasecmp(value, backend_names[i]) == 0) {
			request->backend = i;
			return 0;
		}
	return refuse(option, value, "auto, sysfs or perf", error);
}

PARSER(parse_duration)
{
	uint64_t *nanoseconds = field_of(request, option);

	if (!text_to_duration(value, nanoseconds) || *nanoseconds == 0)
		return refuse(option, value, "a time such as 2ms or 10s", error);
	return 0;
}

PARSER(parse_size)
{
	uint64_t *bytes = field_of(request, option);

	if (!text_to_size(value, bytes) || *bytes == 0)
		return refuse(option, value, "a size such as 64K or 16M", error);
	return 0;
}

PARSER(parse_buffer_size)
{
	if (parse_size(request, option, value, error) < 0)
		return -1;
	if (request->buffer_size < BUFFER_SIZE_LEAST || request->buffer_size > BUFFER_SIZE_MOST)
		return refuse(option, value, "a size from 8K to 2G", error);
	return 0;
}

PARSER(parse_sync_period)
{
	if (parse_size(request, option, value, error) < 0)
		return -1;
	if (request->sync_period < SYNC_PERIOD_LEAST || request->sync_period > SYNC_PERIOD_MOST ||
	    __builtin_popcountll(request->sync_period) != 1)
		return refuse(option, value, "a power of two from 256 to 1M", error);
	return 0;
}

PARSER(parse_filter)
{
	return filter_specs_parse(&request->filters, value, false, error);
}

PARSER(parse_exclude)
{
	return filter_specs_parse(&request->filters, value, true, error);
}

PARSER(parse_trigger)
{
	return function_trigger_parse(&request->triggers, value, error);
}

PARSER(parse_captures)
{
	if (!text_to_number(value, &request->captures) || request->captures == 0)
		return refuse(option, value, "a number from 1", error);
	return 0;
}

const struct request_option request_options[] = {
	{ "pid", "PID", "Trace a running process", parse_pid, 0 },
	{ "cgroup", "PATH", "Trace a control group and those below it, such as a container's",
	  parse_group, FIELD(cgroup) },
	{ "unit", "NAME", "Trace a running systemd unit", parse_group, FIELD(unit) },
	{ "all", NULL, "Trace every process", parse_all, 0 },
	{ "cpu", "LIST", "Trace only these CPUs, such as 0,2-3, and confine a command to them",
	  parse_cpus, 0 },
	{ "duration", "TIME", "Stop after this long, such as 500ms or 10s", parse_duration,
	  FIELD(duration) },
	{ "user", NULL, "Trace user code (the default)", parse_flag, FIELD(user) },
	{ "kernel", NULL, "Trace the kernel; add --user for both", parse_flag, FIELD(kernel) },
	{ "filter", "FILTER",
	  "Trace only part of the code: filter|start|stop|tracestop SYMBOL-or-ADDRESS "
	  "[/ SIZE-or-SYMBOL] [@FILE], comma-separated",
	  parse_filter, 0 },
	{ "exclude", "RANGE", "Leave out a range: SYMBOL-or-ADDRESS [/ SIZE-or-SYMBOL] [@FILE]",
	  parse_exclude, 0 },
	{ "window", "TIME", "Trace in samples of this length; needs --every", parse_duration,
	  FIELD(window) },
	{ "every", "TIME", "Start a sample this often", parse_duration, FIELD(every) },
	{ "ring", NULL, "Keep only the last bufferful", parse_flag, FIELD(ring) },
	{ "trigger", "FUNCTION",
	  "Trace into a ring, and save it when NAME[@FILE] is entered; or with 'NAME>TIME', when a "
	  "call of it takes longer",
	  parse_trigger, 0 },
	{ "after", "TIME", "Trace on for this long after a trigger", parse_duration, FIELD(after) },
	{ "captures", "N", "Save the ring at this many triggers (default: 1)", parse_captures, 0 },
	{ "pause", NULL,
	  "Hold the traced CPUs during each drain, so that nothing is lost (the "
	  "default for a command)",
	  parse_flag, FIELD(pause) },
	{ "no-pause", NULL, "Never hold them; a long run then has gaps", parse_flag,
	  FIELD(no_pause) },
	{ "sink", "NAME",
	  "Where trace goes: etr, tmc_etf0, 20010000.etf, tpiu... (default: the best)", parse_sink,
	  0 },
	{ "backend", "NAME", "auto (the default), sysfs or perf", parse_backend, 0 },
	{ "buffer-size", "SIZE", "The size of an ETR's or TRBE's buffer (default: up to 256M)",
	  parse_buffer_size, FIELD(buffer_size) },
	{ "max-size", "SIZE", "Stop at this much trace (default: well before the disk fills)",
	  parse_size, FIELD(max_size) },
	{ "no-images", NULL, "Store build IDs instead of the code", parse_flag, FIELD(no_images) },
	{ "no-timestamps", NULL, "Leave timestamps out", parse_flag, FIELD(no_timestamps) },
	{ "cycles", NULL, "Trace cycle counts", parse_flag, FIELD(cycles) },
	{ "return-stack", NULL, "Make the trace smaller by leaving out predictable returns",
	  parse_flag, FIELD(return_stack) },
	{ "branch-broadcast", NULL, "Trace the target of every taken branch", parse_flag,
	  FIELD(branch_broadcast) },
	{ "stall", NULL, "Stall the core rather than let the trace unit overflow", parse_flag,
	  FIELD(stall) },
	{ "sync-period", "SIZE",
	  "Bytes between sync points: a power of two (default: 4K; 512 in a ring)",
	  parse_sync_period, FIELD(sync_period) },
	{ "no-idle-hold", NULL, "Let CPUs enter deep idle, which can end their trace", parse_flag,
	  FIELD(no_idle_hold) },
	{ 0 },
};

static const struct request_option *find_option(const char *name)
{
	for (const struct request_option *option = request_options; option->name; option++)
		if (strcmp(option->name, name) == 0)
			return option;
	return NULL;
}

static const struct request_option *find_opposite_flag(const char *name)
{
	const struct request_option *option;
	char negated[OPTION_NAME_SIZE];

	snprintf(negated, sizeof(negated), "no-%s", name);
	option = find_option(strncmp(name, "no-", 3) == 0 ? name + 3 : negated);
	return option && !option->argument ? option : NULL;
}

static int refuse_name(const char *name, struct cst_error **error)
{
	struct suggestion suggestion = { .typed = name };

	for (const struct request_option *option = request_options; option->name; option++) {
		suggestion_offer(&suggestion, option->name);
		if (strncmp(option->name, "no-", 3) == 0)
			suggestion_offer(&suggestion, option->name + 3);
	}
	error_set(error, CST_ERROR_NOT_FOUND, "unknown option '%s'", name);
	return suggestion.best ? error_hint(error, "did you mean '%s'?", suggestion.best) : -1;
}

int request_set(struct request *request, const char *name, const char *value,
		struct cst_error **error)
{
	const struct request_option *option = find_option(name);

	if (!option) {
		option = find_opposite_flag(name);
		if (!option)
			return refuse_name(name, error);
		if (truth_of(value) >= 0)
			value = truth_of(value) ? "false" : "true";
	}
	if (option->argument && (!value || !*value))
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "%s needs a value", name);
	if (option->parse(request, option, value, error) < 0)
		return -1;
	request->ring |= request->triggers.count || request->after || request->captures;
	return 0;
}

int request_check(const struct request *request, struct cst_error **error)
{
	const char *problem = NULL;

	if (!request->window != !request->every)
		problem = "window and every go together, as in a window of 2ms every 1s";
	else if (request->window && request->window >= request->every)
		problem = "window must be shorter than every";
	else if (request->window && request->ring)
		problem = "a ring, as for a trigger, keeps only the last buffer, so it cannot go "
			  "with "
			  "window and every";
	else if (request->pause && request->no_pause)
		problem = "pause and no-pause exclude each other";
	else if (request->return_stack && request->branch_broadcast)
		problem = "branch-broadcast traces every return, so it cannot go with return-stack";
	return problem ? error_set(error, CST_ERROR_BAD_ARGUMENT, "%s", problem) : 0;
}

void request_free(struct request *request)
{
	free(request->cgroup);
	free(request->unit);
	free(request->sink);
	filter_specs_free(&request->filters);
	function_triggers_free(&request->triggers);
	memset(request, 0, sizeof(*request));
}

const char *backend_name(enum backend backend)
{
	return backend_names[backend];
}
