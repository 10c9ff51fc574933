/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/doctor/self-test.h"

#include <cstrace/decoder.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include "daemon/session/session.h"

#define CALL_COUNT 20
#define TIME_LIMIT (60 * 1000000000ULL)
#define BUFFER_SIZE (4 << 20)

struct test_child {
	pid_t pid;
	int orders; /* a pipe; it starts on reading the CPUs to visit */
};

static NOINLINE unsigned int known_function(unsigned int value)
{
	return 3 * value + 1;
}

static _Noreturn void run_child(int orders)
{
	/* Through a pointer, so that the compiler cannot call a copy. */
	unsigned int (*volatile call)(unsigned int) = known_function;
	cpu_set_t cpus, one;

	if (read(orders, &cpus, sizeof(cpus)) != sizeof(cpus))
		_exit(EXIT_FAILURE);
	for (int cpu = 0, left = CPU_COUNT(&cpus); left > 0; cpu++) {
		if (!CPU_ISSET(cpu, &cpus))
			continue;
		left--;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (sched_setaffinity(0, sizeof(one), &one) == 0)
			for (unsigned int i = 0; i < CALL_COUNT; i++)
				call(i);
	}
	_exit(EXIT_SUCCESS);
}

static int start_child(struct test_child *child, struct cst_error **error)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_from_errno(error, errno, "cannot make a pipe");
	child->pid = fork();
	if (child->pid == 0) {
		close(ends[1]);
		run_child(ends[0]);
	}
	child->orders = ends[1];
	close(ends[0]);
	return child->pid < 0 ? error_from_errno(error, errno, "cannot fork") : 0;
}

static int wait_for_end(struct session *session, struct cst_error **error)
{
	struct pollfd events = { .fd = session_fd(session), .events = POLLIN };
	int end = SESSION_RUNNING;

	while (end == SESSION_RUNNING) {
		poll(&events, 1, -1);
		end = session_dispatch(session, error);
	}
	return end < 0 ? -1 : 0;
}

static int record(const struct request *request, const struct test_child *child, const char *path,
		  struct self_test *result, struct cst_error **error)
{
	const struct session_output output = { .path = path };
	/* Only sysfs can be left with other processes, and its capture goes into no report. */
	const struct session_options options = { .output = &output, .may_keep_strangers = true };
	CLEANUP(session_abandon) struct session *session = session_open(request, &options, error);
	struct session_summary summary;
	const struct plan *plan;
	cpu_set_t allowed;

	if (!session)
		return -1;
	plan = session_plan(session);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	CPU_AND(&result->cpus, &plan->cpus, &allowed);
	result->thread_id_problem = plan->thread_id_problem;
	result->timestamp_problem = plan->timestamp_problem;
	snprintf(result->sink, sizeof(result->sink), "%s", plan->sinks.items->device->name);
	if (session_start(session, error) < 0)
		return -1;
	if (write(child->orders, &result->cpus, sizeof(result->cpus)) < 0)
		return error_from_errno(error, errno, "cannot start the test's process");
	if (wait_for_end(session, error) < 0 || session_collect(session, NULL, &summary, error) < 0)
		return -1;
	if (session_commit(session, error) < 0)
		return -1;
	return summary.has_instructions ? session_close(TAKE(session), error)
					: session_explain_silence(session, -1, error);
}

static bool names_thread(const struct cst_core_state *core, pid_t pid)
{
	return (core->has_context_id && core->context_id == (uint32_t)pid) ||
	       (core->has_vmid && core->vmid == (uint32_t)pid);
}

/* The child is a fork, so the function lies at the same address there. */
static int count_calls(const char *path, pid_t pid, unsigned int calls[CPU_SETSIZE],
		       struct self_test *result, struct cst_error **error)
{
	struct cst_capture *capture = cst_capture_open(path, NULL, error);
	struct cst_decoder *decoder = capture ? cst_decoder_new(capture, NULL, error) : NULL;
	const struct cst_record *records;
	ssize_t count = -1;

	while (decoder && (count = cst_decoder_read(decoder, &records, error)) > 0) {
		int cpu = cst_capture_source(capture, records->source)->cpu;

		for (const struct cst_record *record = records; record < records + count; record++)
			if (record->kind == CST_RECORD_CONTEXT)
				result->has_thread_ids |=
					names_thread(&record->event->context.core, pid);
			else if (record->kind == CST_RECORD_RANGE && cpu >= 0)
				calls[cpu] += record->address == (uintptr_t)known_function;
	}
	if (count == 0)
		count = cst_decoder_explain_empty(decoder, CST_ALL_SOURCES, error);
	cst_decoder_free(decoder);
	cst_capture_free(capture);
	return count < 0 ? -1 : 0;
}

static int check_capture(const char *path, pid_t pid, struct self_test *result,
			 struct cst_error **error)
{
	unsigned int calls[CPU_SETSIZE] = { 0 };

	if (count_calls(path, pid, calls, result, error) < 0)
		return -1;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &result->cpus) && calls[cpu] != CALL_COUNT) {
			error_set(error, CST_ERROR_EMPTY,
				  "the trace of CPU %d in %s shows %u of the %d calls of a known "
				  "function",
				  cpu, result->sink, calls[cpu], CALL_COUNT);
			return error_hint(error,
					  "see dmesg, and check that unit's path in `cstrace "
					  "topology` against the board's manual");
		}
	return 0;
}

int self_test_run(enum backend backend, const char *path, struct self_test *result,
		  struct cst_error **error)
{
	struct test_child child = { -1, -1 };
	int status = start_child(&child, error);
	const struct request request = { .scope = SCOPE_PID,
					 .pid = child.pid,
					 .backend = backend,
					 .duration = TIME_LIMIT,
					 .buffer_size = BUFFER_SIZE };

	if (status == 0)
		status = record(&request, &child, path, result, error);
	if (child.orders >= 0)
		close(child.orders);
	if (child.pid > 0)
		waitpid(child.pid, NULL, 0);
	return status < 0 ? -1 : check_capture(path, child.pid, result, error);
}
