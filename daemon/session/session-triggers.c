/* SPDX-License-Identifier: Apache-2.0 */
/* The triggers that come from the traced processes themselves: their calls and their requests. */
#include "daemon/session/session-private.h"

static bool take_request(void *context, const struct history_event *name)
{
	struct session *session = context;

	return members_have(&session->members, name->pid, name->tid) &&
	       program_requests_take(&session->requests, name, &session->fired);
}

static int watch_calls(struct session *session, struct cst_error **error)
{
	cleanup_free char *running =
		session->request->scope == SCOPE_PID ? procfs_program(session->pid) : NULL;
	const struct call_watch_options options = {
		.request = session->request,
		.members = &session->members,
		.program = session_traces_command(session) ? session->child->program : running,
		.root = trace_path_root(session->trace_path),
		.epoll = session->epoll,
		.on_note = session->options.on_note,
	};

	session->call_watch = call_watch_open(&options, error);
	return session->call_watch ? 0 : -1;
}

int session_watch_triggers(struct session *session, struct cst_error **error)
{
	session->sideband.takes_name = take_request;
	session->sideband.context = session;
	if (sync_keeper_is_of_use(session->plan) &&
	    !(session->sync_keeper = sync_keeper_start(session->plan, error)))
		return -1;
	return session->request->triggers.count ? watch_calls(session, error) : 0;
}

/* Without a ring there is nothing to save, and nobody takes them. */
void session_read_triggers(struct session *session)
{
	if (session->call_watch)
		session->next_hits = call_watch_read(session->call_watch, &session->fired);
	if (!session->request->ring)
		session->fired.count = 0;
}

bool session_next_trigger(struct session *session, struct trigger *trigger)
{
	if (session->fired_taken >= session->fired.count) {
		session->fired_taken = session->fired.count = 0;
		return false;
	}
	*trigger = session->fired.items[session->fired_taken++];
	return true;
}

int session_check_triggers(const struct session *session, struct cst_error **error)
{
	return session->call_watch ? call_watch_check(session->call_watch, error) : 0;
}

void session_close_triggers(struct session *session)
{
	call_watch_free(TAKE(session->call_watch));
	sync_keeper_free(TAKE(session->sync_keeper));
	program_requests_free(&session->requests);
	array_free(&session->fired);
}
