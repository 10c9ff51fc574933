/* SPDX-License-Identifier: Apache-2.0 */
/* Sets a session up, and takes it down. */
#include <fcntl.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

#include "common/util/text.h"
#include "daemon/hw/panic-memory.h"
#include "daemon/session/session-private.h"

int session_watch_fd(const struct session *session, int fd, struct cst_error **error)
{
	struct epoll_event interest = { .events = EPOLLIN | EPOLLET };

	if (fd < 0 || epoll_ctl(session->epoll, EPOLL_CTL_ADD, fd, &interest) < 0)
		return error_from_errno(error, errno, "cannot set up the event loop");
	return 0;
}

void session_note(const struct session *session, const char *format, ...)
{
	cleanup_free char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = text_vformat(format, arguments);
	va_end(arguments);
	if (text && session->options.on_note)
		session->options.on_note(text);
}

/* A command's children may be where the filtered code runs; a process has only itself. */
static bool note_mapping(void *context, const struct history_event *event, const char *path)
{
	struct session *session = context;

	if (session->call_watch)
		call_watch_note_mapping(session->call_watch, event);
	return (session_traces_command(session) || event->pid == session->pid) &&
	       trace_path_note_mapping(session->trace_path, path, event->address, event->size,
				       event->offset);
}

static int open_trace_path(struct session *session, struct cst_error **error)
{
	cleanup_free char *running = NULL;
	struct trace_path_options options = { .root = session->options.root,
					      .hidden_thread = getpid(),
					      .is_service = session->options.is_service };

	if (session->request->scope == SCOPE_PID)
		running = procfs_program(session->pid);
	options.program = running ?: session->child ? session->child->program : NULL;
	session->trace_path = trace_path_open(session->request, &options, error);
	if (!session->trace_path)
		return -1;
	session->plan = trace_path_plan(session->trace_path);
	return 0;
}

/* Trace that leaves through a port is never in the capture, so nothing need be removed from it. */
static int check_privacy(const struct session *session, struct cst_error **error)
{
	bool is_wide = session->collector->is_wide || session->request->scope == SCOPE_CGROUP;

	if (!is_wide || session->request->scope == SCOPE_ALL || session->plan->has_thread_ids ||
	    sink_framing(session->plan, 0) == CST_FRAMING_TPIU ||
	    session->options.may_keep_strangers)
		return 0;
	error_set(error, CST_ERROR_UNSUPPORTED,
		  "this would trace whole CPUs, and without thread IDs other processes cannot be "
		  "kept out of the capture");
	return error_hint(error, "%s--all to record every process on purpose",
			  session->request->backend == BACKEND_SYSFS && session->pid
				  ? "leave out --backend=sysfs, or use "
				  : "use ");
}

/* The command is forked first, so that it inherits nothing that a recording changes. */
static int make_child(struct session *session, struct cst_error **error)
{
	const struct session_options *options = &session->options;

	if (!options->command)
		return session_traces_command(session) ? error_set(error, CST_ERROR_BAD_ARGUMENT,
								   "there is no command to trace")
						       : 0;
	session->child = child_new(options->command, options->command_mask, error);
	return session->child ? session_watch_fd(session, session->child->news, error) : -1;
}

static int set_up(struct session *session, struct cst_error **error)
{
	if (!session->options.output && !session->request->ring)
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "only a ring needs no output");
	session->sideband.events.epoll = session->epoll = epoll_create1(EPOLL_CLOEXEC);
	session->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (session_watch_fd(session, session->timer, error) < 0 ||
	    make_child(session, error) < 0 || session_find_target(session, error) < 0 ||
	    open_trace_path(session, error) < 0)
		return -1;
	array_for_each(note, &session->plan->notes)
		session_note(session, "%s", *note);
	session->members.tracker.on_mapping = note_mapping;
	session->members.tracker.context = session;
	session->collector = collector_open(session->trace_path, session->epoll, error);
	if (!session->collector || check_privacy(session, error) < 0)
		return -1;
	if (session->options.output &&
	    !(session->store = store_begin(session->options.output, session->plan, error)))
		return -1;
	return 0;
}

struct session *session_open(const struct request *request, const struct session_options *options,
			     struct cst_error **error)
{
	CLEANUP(session_abandon) struct session *session = malloc(sizeof(*session));

	if (!session) {
		error_no_memory(error);
		return NULL;
	}
	*session = (struct session){ .request = request,
				     .options = *options,
				     .epoll = -1,
				     .timer = -1,
				     .kernel.symbols = -1,
				     .window_edge = NEVER,
				     .next_sweep = NEVER,
				     .next_hits = NEVER,
				     .is_frozen = true };
	return set_up(session, error) < 0 ? NULL : TAKE(session);
}

/*
 * Every mapped file is held open, and --pid takes events for each thread and CPU. The table of
 * descriptors is made large at once: to grow it under several threads, the kernel sleeps for
 * milliseconds, in which a sink can fill.
 */
static void allow_many_files(const struct session *session)
{
	enum { TABLE_SIZE = 16384 };
	struct rlimit files;
	int highest;

	if (getrlimit(RLIMIT_NOFILE, &files) < 0)
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	highest = fcntl(session->epoll, F_DUPFD_CLOEXEC, MIN(files.rlim_max, TABLE_SIZE) - 1);
	close_at_exit(&highest);
}

/*
 * This takes about a second. At real-time priority it would use up the kernel's allowance, and the
 * command would then run on past the threads that are to hold it at its exec.
 */
static int save_kernel_text(struct session *session, struct cst_error **error)
{
	struct sched_param priority;
	int policy, result;

	pthread_getschedparam(pthread_self(), &policy, &priority);
	if (session->hold)
		pthread_setschedparam(pthread_self(), SCHED_OTHER, &(struct sched_param){ 0 });
	result = kernel_text_save(&session->kernel, trace_path_root(session->trace_path),
				  !session->request->no_images, error);
	if (session->hold)
		pthread_setschedparam(pthread_self(), policy, &priority);
	return result;
}

/* Opening perf events patches the kernel, so its text is saved after that. */
static int save_beginning(struct session *session, struct cst_error **error)
{
	const struct request *request = session->request;

	session->clock = clock_read(session->collector);
	if (request->kernel && save_kernel_text(session, error) < 0)
		return -1;
	if (request->kernel && !request->no_images &&
	    !(session->kernel_watch = kernel_watch_start(
		      &session->kernel, trace_path_root(session->trace_path), error)))
		return -1;
	if (plan_fears_lockup(session->plan)) {
		struct clock_reading second = clock_read(session->collector);

		session->early_clock = clock_sync_roughly(&session->clock, &second);
	}
	if (session->plan->has_timestamps && !clock_reading_is_usable(&session->clock) &&
	    sink_framing(session->plan, 0) != CST_FRAMING_TPIU)
		session_note(session,
			     "the trace's timestamps could not be tied to the clock, so times "
			     "are in ticks, and code that is replaced may show as a gap");
	return session_read_sideband(session, error);
}

/*
 * A sink fills in milliseconds, so its watcher cannot wait its turn. Only root may ask for this,
 * and a policy that the user chose is left alone.
 */
void session_set_urgent(struct session *session, bool is_urgent)
{
	const struct sched_param priority = { .sched_priority = is_urgent };

	if (is_urgent ? sched_getscheduler(0) == SCHED_OTHER : session->is_urgent)
		session->is_urgent = sched_setscheduler(0, is_urgent ? SCHED_FIFO : SCHED_OTHER,
							&priority) == 0 &&
				     is_urgent;
}

static bool is_in_cgroup(void *cgroup, pid_t pid)
{
	return cgroup_has(cgroup, pid) > 0;
}

static int watch_code(struct session *session, struct cst_error **error)
{
	const struct request *request = session->request;
	const struct code_watch_options options = {
		.pid = session->pid,
		.wants = request->scope == SCOPE_CGROUP ? is_in_cgroup : NULL,
		.context = &session->members.cgroup,
		.is_command = session_traces_command(session),
		.spares_system_calls = session->options.is_service || request->kernel,
		.runs_for_ever = request->ring && !session_traces_command(session),
	};

	if (request_traces_user(request))
		session->code_watch = code_watch_start(&options, error);
	return session->code_watch || !request_traces_user(request) ? 0 : -1;
}

int session_start_backlog(struct session *session, struct cst_error **error)
{
	if (!session->store)
		return 0;
	session->backlog = backlog_start(session->store, error);
	session_name_writer(session);
	return session->backlog ? session_watch_fd(session, backlog_fd(session->backlog), error)
				: -1;
}

/* A command is traced from its exec on. What it runs before that is the recorder's own code. */
static int begin(struct session *session, struct cst_error **error)
{
	struct collector *collector = session->collector;

	session->awaits_exec = session_traces_command(session) && collector->is_wide;
	session->is_frozen = false;
	/* This makes the sinks allocate their memory, which they could not during a pause. */
	if (session->awaits_exec && (collector_start(collector, error) < 0 ||
				     collector_stop(collector, STOP_UNITS, error) < 0))
		return -1;
	session_set_trap(session);
	if (!session->awaits_exec && session_trace(session, error) < 0)
		return -1;
	return session->child ? child_begin(session->child, &session->plan->cpus, error) : 0;
}

int session_start(struct session *session, struct cst_error **error)
{
	array_for_each(sink, &session->plan->sinks)
		if (sink->keeps_panic && panic_memory_use(sink->device, error) < 0)
			return -1;
	allow_many_files(session);
	if (session_start_backlog(session, error) < 0 || session_watch_triggers(session, error) < 0)
		return -1;
	session_open_hold(session);
	session_watch_crashes(session);
	if (watch_code(session, error) < 0 || session_attach(session, error) < 0 ||
	    save_beginning(session, error) < 0)
		return -1;
	session_set_urgent(session, !session->options.is_service);
	session->deadline =
		session->request->duration ? now_ns() + session->request->duration : NEVER;
	return begin(session, error);
}

const struct plan *session_plan(const struct session *session)
{
	return session->plan;
}

uint64_t session_stop_time(const struct session *session)
{
	return session->collector->stopped;
}

size_t session_count_kernel_changes(const struct session *session)
{
	return session->kernel_watch ? kernel_watch_count_changes(session->kernel_watch) : 0;
}

int session_fd(const struct session *session)
{
	return session->epoll;
}

pid_t session_command_pid(const struct session *session)
{
	return session->child && session->child->has_begun ? session->child->pid : 0;
}

bool session_command_status(const struct session *session, int *status)
{
	*status = session->child ? session->child->status : 0;
	return session->child && session->child->has_exited;
}

int session_close(struct session *session, struct cst_error **error)
{
	int result;

	if (!session)
		return 0;
	if (session->is_copy) {
		session_free_copy(session);
		return 0;
	}
	session_close_hold(session);
	session_close_triggers(session);
	session_set_urgent(session, false);
	child_free(session->child);
	backlog_finish(session->backlog, NULL);
	trace_batch_free(session->batch);
	store_free(session->store);
	collector_free(session->collector);
	code_watch_free(session->code_watch);
	kernel_watch_free(session->kernel_watch);
	sideband_free(&session->sideband);
	activity_end(&session->activity);
	fatal_signals_close(session->fatal_signals);
	result = session->trace_path ? trace_path_close(session->trace_path, error) : 0;
	members_free(&session->members);
	array_free(&session->pauses);
	kernel_text_free(&session->kernel);
	close_at_exit(&session->timer);
	close_at_exit(&session->epoll);
	free(session);
	return result;
}
