/* SPDX-License-Identifier: Apache-2.0 */
/* Sets a session up, and takes it down. */
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

#include "daemon/process/launch.h"
#include "daemon/process/procfs.h"
#include "daemon/session/session-private.h"

enum { MAX_ATTACH_ROUNDS = 16 };

static int watch(const struct session *session, int fd, struct cst_error **error)
{
	struct epoll_event interest = { .events = EPOLLIN };

	if (fd < 0 || epoll_ctl(session->epoll, EPOLL_CTL_ADD, fd, &interest) < 0)
		return error_from_errno(error, errno, "cannot set up the event loop");
	return 0;
}

/* A command's children may be where the filtered code runs; a process has only itself. */
static bool place_filters(void *context, const struct history_event *event, const char *path)
{
	struct session *session = context;

	return (session_may_pause(session) || event->pid == session->pid) &&
	       trace_path_note_mapping(session->trace_path, path, event->address, event->size,
				       event->offset);
}

static int open_trace_path(struct session *session, struct cst_error **error)
{
	cleanup_free char *running = NULL;
	struct trace_path_options options = { .root = session->options.root,
					      .hidden_thread = gettid(),
					      .is_service = session->options.is_service };

	if (session->options.command &&
	    !(session->program = launch_find(session->options.command[0], error)))
		return -1;
	if (session->request->scope == SCOPE_PID) {
		session->pid = procfs_process_of(session->request->pid, error);
		if (session->pid < 0)
			return -1;
		running = procfs_program(session->pid);
	}
	options.program = running ?: session->program;
	session->trace_path = trace_path_open(session->request, &options, error);
	if (!session->trace_path)
		return -1;
	session->plan = trace_path_plan(session->trace_path);
	return 0;
}

static int set_up(struct session *session, struct cst_error **error)
{
	if (session_may_pause(session) && !session->options.command)
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "there is no command to trace");
	if (!session->options.output && !session->request->ring)
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "only a ring needs no output");
	session->sideband.events.epoll = session->epoll = epoll_create1(EPOLL_CLOEXEC);
	session->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (watch(session, session->timer, error) < 0 || open_trace_path(session, error) < 0)
		return -1;
	session->tracker.on_mapping = place_filters;
	session->tracker.context = session;
	session->collector = collector_open(session->trace_path, session->epoll, error);
	if (!session->collector)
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
				     .is_frozen = true };
	return set_up(session, error) < 0 ? NULL : TAKE(session);
}

int session_attach(struct session *session, pid_t tid, struct cst_error **error)
{
	struct collector *collector = session->collector;

	/* In this order, since trace buffers take all the memory that a user may still lock. */
	if (sideband_attach(&session->sideband, tid, error) < 0)
		return -1;
	return collector->is_wide ? 0 : collector->methods->attach(collector, tid, error);
}

/* Returns how many threads were new. One that ends meanwhile, or inherited the events, is passed.
 */
static int attach_new_threads(struct session *session, struct hash_map *seen, bool may_inherit,
			      struct cst_error **error)
{
	pid_list tids = { 0 };
	int count = procfs_list_threads(session->pid, &tids, error);

	for (size_t i = 0; i < tids.count && count >= 0; i++) {
		cleanup_error struct cst_error *cause = NULL;

		if (hash_map_find(seen, tids.items[i], 0))
			continue;
		if (!hash_map_put(seen, tids.items[i], 0))
			count = error_no_memory(error);
		else if (session_attach(session, tids.items[i], &cause) == 0)
			count++;
		else if (cst_error_errno(cause) != ESRCH &&
			 !(may_inherit && cst_error_errno(cause) == EBUSY))
			count = error_move(error, &cause);
	}
	array_free(&tids);
	return count;
}

static int attach_process(struct session *session, struct cst_error **error)
{
	__attribute__((cleanup(hash_map_free))) struct hash_map seen = { 0 };
	int count = attach_new_threads(session, &seen, false, error);

	if (count == 0)
		return error_set(error, CST_ERROR_NOT_FOUND, "process %d has ended", session->pid);
	for (int round = 1; count > 0 && round < MAX_ATTACH_ROUNDS; round++)
		count = attach_new_threads(session, &seen, true, error);
	return count < 0 ? -1 : 0;
}

/* Reports are switched on before /proc is read, so that nothing falls between the two. */
static int attach(struct session *session, struct cst_error **error)
{
	uint64_t time_ns = now_ns();

	if (session->request->scope == SCOPE_ALL)
		return session_attach(session, EVERY_THREAD, error) < 0
			       ? -1
			       : procfs_read_all(&session->tracker, time_ns, error);
	if (attach_process(session, error) < 0)
		return -1;
	return procfs_read_process(&session->tracker, session->pid, time_ns, error);
}

/* Every mapped file is held open, and --pid takes two events for each thread and CPU. */
static void allow_many_files(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) < 0)
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

static int start_command(struct session *session, struct cst_error **error)
{
	session->tracee = tracee_start(session->program, session->options.command,
				       &session->plan->cpus, error);
	if (!session->tracee || watch(session, tracee_fd(session->tracee), error) < 0)
		return -1;
	if (session_may_pause(session))
		session->pid = tracee_pid(session->tracee);
	return 0;
}

static bool has_unplaced_filter(const struct collector *collector)
{
	array_for_each(filter, collector->plan->filters)
		if (!filter->is_placed && !collector->methods->kernel_places_filters)
			return true;
	return false;
}

/* Opening perf events patches the kernel, so its text is saved after that. */
static int save_beginning(struct session *session, struct cst_error **error)
{
	const struct request *request = session->request;

	session->clock = clock_read(session->collector);
	if (request->kernel &&
	    kernel_text_save(&session->kernel, trace_path_root(session->trace_path),
			     !request->no_images, error) < 0)
		return -1;
	if (plan_fears_lockup(session->plan)) {
		struct clock_reading second = clock_read(session->collector);

		session->early_clock = clock_sync_roughly(&session->clock, &second);
	}
	if (session_may_pause(session) && session->store &&
	    store_new_files(session->store, &session->tracker.files, error) < 0)
		return -1;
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

int session_start(struct session *session, struct cst_error **error)
{
	if (session->options.command && start_command(session, error) < 0)
		return -1;
	allow_many_files();
	if (attach(session, error) < 0 || save_beginning(session, error) < 0)
		return -1;
	session_set_urgent(session, !session->options.is_service);
	if (session_trace(session, error) < 0)
		return -1;
	session->deadline =
		session->request->duration ? now_ns() + session->request->duration : NEVER;
	if (session_may_pause(session)) {
		if (has_unplaced_filter(session->collector))
			tracee_insist_on_mappings(session->tracee);
		tracee_resume(session->tracee);
	} else if (session->tracee) {
		tracee_release(session->tracee);
	}
	return 0;
}

const struct plan *session_plan(const struct session *session)
{
	return session->plan;
}

int session_fd(const struct session *session)
{
	return session->epoll;
}

pid_t session_command_pid(const struct session *session)
{
	return session->tracee ? tracee_pid(session->tracee) : 0;
}

bool session_command_status(const struct session *session, int *status)
{
	return session->tracee && tracee_status(session->tracee, status);
}

int session_close(struct session *session, struct cst_error **error)
{
	int result;

	if (!session)
		return 0;
	session_set_urgent(session, false);
	tracee_free(session->tracee);
	store_free(session->store);
	collector_free(session->collector);
	sideband_free(&session->sideband);
	result = session->trace_path ? trace_path_close(session->trace_path, error) : 0;
	process_tracker_free(&session->tracker);
	kernel_text_free(&session->kernel);
	close_at_exit(&session->timer);
	close_at_exit(&session->epoll);
	free(session->program);
	free(session);
	return result;
}
