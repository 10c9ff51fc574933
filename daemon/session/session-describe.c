/* SPDX-License-Identifier: Apache-2.0 */
/* What a capture tells people about its making. */
#include <sys/utsname.h>
#include <sys/wait.h>

#include "common/format/crash.h"
#include "common/util/file.h"
#include "daemon/session/session-private.h"

enum { MAX_MODEL_SIZE = 4096 };

static int describe_command(struct manifest *manifest, char *const *command,
			    struct cst_error **error)
{
	cleanup_free char *line = NULL;
	size_t size;
	FILE *stream = open_memstream(&line, &size);

	for (size_t i = 0; stream && command[i]; i++)
		fprintf(stream, "%s%s", i ? " " : "", command[i]);
	if (!stream || fclose(stream) != 0)
		return error_no_memory(error);
	return manifest_set_property(manifest, error, "command", "%s", line);
}

static int describe_silence(const struct session *session, const struct session_summary *summary,
			    struct cst_error **error)
{
	array_for_each(source, &session->plan->sources) {
		cleanup_error struct cst_error *why = NULL;

		if (summary->has_instructions &&
		    !CPU_ISSET(source->device->cpu, &summary->silent_cpus))
			continue;
		session_explain_silence(session, source->device->cpu, &why);
		if (manifest_set_property(&session->store->manifest, error, source->device->name,
					  "%s", cst_error_message(why)) < 0)
			return -1;
	}
	return 0;
}

static int fatal_signal(const struct session *session)
{
	int status;

	if (session_traces_command(session))
		return session_command_status(session, &status) && WIFSIGNALED(status)
			       ? WTERMSIG(status)
			       : 0;
	return session->store->manifest.crash.pid == session->pid
		       ? session->store->manifest.crash.signal
		       : 0;
}

static int describe_end(const struct session *session, const struct session_summary *summary,
			struct cst_error **error)
{
	static const char *const ends[] = { "stopped", "exited", "duration", "max-size",
					    "disk-full" };
	struct manifest *manifest = &session->store->manifest;
	int signal = summary->end == SESSION_EXITED ? fatal_signal(session) : 0;

	if (signal_name(signal))
		return manifest_set_property(manifest, error, "end", "killed by %s",
					     signal_name(signal));
	if (signal)
		return manifest_set_property(manifest, error, "end", "killed by signal %d", signal);
	return manifest_set_property(manifest, error, "end", "%s", ends[summary->end]);
}

static int describe_crash(struct manifest *manifest, struct cst_error **error)
{
	const struct crash *crash = &manifest->crash;
	cleanup_free char *text = NULL;

	if (!crash->signal)
		return 0;
	text = crash_describe(crash, crash_find_program(crash, &manifest->history));
	return text ? manifest_set_property(manifest, error, "crash", "%s", text)
		    : error_no_memory(error);
}

int session_describe(const struct session *session, const struct session_summary *summary,
		     struct cst_error **error)
{
	static const char *const scopes[] = { "command", "pid", "all", "cgroup" };
	const char *cgroup = session->members.cgroup.path;
	struct manifest *manifest = &session->store->manifest;
	size_t size;
	cleanup_free char *board =
		file_read_text(trace_path_root(session->trace_path), "proc/device-tree/model",
			       MAX_MODEL_SIZE, &size, NULL);
	cleanup_free char *buffers = plan_describe_buffers(session->plan);
	struct utsname system = { 0 };

	if (!buffers)
		return error_no_memory(error);
	uname(&system);
	/* What a probe takes from a port cannot be scrubbed, and is only hidden. */
	manifest->only_known_threads = !summary->has_trace && session_meets_strangers(session);
	manifest->sampled = session->request->window != 0;
	if ((session->options.command &&
	     describe_command(manifest, session->options.command, error) < 0) ||
	    (board && manifest_set_property(manifest, error, "board", "%s", board) < 0) ||
	    manifest_set_property(manifest, error, "kernel", "%s", system.release) < 0 ||
	    manifest_set_property(manifest, error, "backend", "%s",
				  backend_name(session->plan->backend)) < 0 ||
	    manifest_set_property(manifest, error, "buffer", "%s", buffers) < 0 ||
	    manifest_set_property(manifest, error, "scope", "%s", scopes[session->request->scope]) <
		    0 ||
	    (cgroup &&
	     manifest_set_property(manifest, error, "cgroup", "%s", *cgroup ? cgroup : "/") < 0) ||
	    describe_end(session, summary, error) < 0 || describe_crash(manifest, error) < 0)
		return -1;
	if (manifest_set_property(manifest, error, "drain-time", "%.6f s",
				  (double)session->drain_time / SECOND) < 0)
		return -1;
	if (summary->lost_events &&
	    manifest_set_property(manifest, error, "lost-events", "%zu", summary->lost_events) < 0)
		return -1;
	return summary->has_trace ? describe_silence(session, summary, error) : 0;
}

int session_explain_silence(const struct session *session, int cpu, struct cst_error **error)
{
	const struct plan *plan = session->plan;
	size_t index = 0;

	if (session->collector->failed_starts) {
		error_set(error, CST_ERROR_EMPTY,
			  "the perf driver could not start the trace unit, and gave no reason");
		return error_hint(error,
				  "something else may hold the unit or %s; --backend=sysfs "
				  "names the cause",
				  plan->sinks.items[0].device->name);
	}
	while (index + 1 < plan->sources.count && plan->sources.items[index].device->cpu < cpu)
		index++;
	return trace_path_explain_silence(session->trace_path, index, error);
}
