/* SPDX-License-Identifier: Apache-2.0 */
/* Finds out which signal killed a traced process, and where. */
#include <sys/wait.h>

#include "common/format/crash.h"
#include "daemon/session/session-private.h"

/* This takes root. Without it, the command's exit status still gives the signal. */
void session_watch_crashes(struct session *session)
{
	if (!session->options.notes_crashes)
		return;
	session->fatal_signals = fatal_signals_open(
		session_traces_command(session) ? session->pid : EVERY_THREAD, NULL);
	if (session->fatal_signals &&
	    session_watch_fd(session, session->fatal_signals->events.epoll, NULL) < 0)
		fatal_signals_close(TAKE(session->fatal_signals));
}

static bool has_main_crash(const struct session *session)
{
	return session->crash.signal && session->crash.pid == session->pid;
}

static void take_exit_status(struct session *session)
{
	const struct child *child = session->child;

	if (!session_traces_command(session) || !child->has_exited || has_main_crash(session) ||
	    !WIFSIGNALED(child->status) || !signal_is_crash(WTERMSIG(child->status)))
		return;
	session->crash = (struct crash){ .signal = WTERMSIG(child->status),
					 .pid = child->pid,
					 .tid = session->members.births ? TID_UNKNOWN : child->pid,
					 .time_ns = now_ns() };
}

/* A capture names one crash: that of its main process, or else the last. */
void session_read_crashes(struct session *session)
{
	struct crash crash;
	int cpu;

	while (session->fatal_signals && fatal_signals_next(session->fatal_signals, &crash, &cpu))
		if (!has_main_crash(session) && crash.pid > 0 &&
		    session_has_thread(session, crash.pid, crash.tid))
			session->crash = crash;
	take_exit_status(session);
}

bool session_has_crash(const struct session *session)
{
	return session->crash.signal;
}

bool session_has_thread(struct session *session, pid_t pid, pid_t tid)
{
	return members_have(&session->members, pid, tid) ||
	       (session_read_sideband(session, NULL) == 0 &&
		members_have(&session->members, pid, tid));
}
