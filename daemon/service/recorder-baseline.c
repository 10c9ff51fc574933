/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps the baseline true of the running kernel, and saves the panic of an earlier one. */
#include "daemon/backend/spool.h"

#include "daemon/service/baseline.h"
#include "daemon/service/log.h"
#include "daemon/service/recorder.h"

#define CHECK_PERIOD SECOND
/* Each renewal writes to the disk and empties the ring. */
#define SHORTEST_RENEWAL_GAP (10 * SECOND)

int recorder_rescue_panic(struct recorder *recorder, struct cst_error **error)
{
	cleanup_error struct cst_error *cause = NULL;
	int saved = baseline_join_panic(&recorder->archive, &cause);

	/* Starting would erase the trace, so a full disk is waited out. */
	if (cause && is_out_of_room(cst_error_errno(cause))) {
		error_add_hint(&cause, "free some space for the trace of the last panic");
		return error_move(error, &cause);
	}
	if (cause)
		log_error(LOG_ERR, "save-failed", "the trace of the last panic is lost", cause);
	recorder->counts.saved += saved > 0;
	recorder->counts.failed += saved < 0;
	return 0;
}

static void save(struct recorder *recorder, struct session *session)
{
	cleanup_error struct cst_error *error = NULL;

	recorder->kernel_changes = session_count_kernel_changes(session);
	if (baseline_save(session, &recorder->archive, recorder->config->profile, now_ns(),
			  &error) < 0)
		log_error(LOG_ERR, "save-failed", "nothing is saved for a hang or a panic", error);
}

void recorder_save_baseline(struct recorder *recorder)
{
	save(recorder, recorder->session);
	if (plan_keeps_panic(session_plan(recorder->session)))
		loop_set_timer(recorder->baseline_timer, CHECK_PERIOD);
}

/* The ring starts afresh, since its trace will have no clock to tell old code from new. */
static void renew(struct recorder *recorder)
{
	cleanup_error struct cst_error *error = NULL;
	struct session *copy;

	recorder_flush(recorder);
	copy = session_detach(recorder->session, NULL, &recorder->resumed, &error);
	if (!copy)
		return recorder_recover(recorder, error);
	save(recorder, copy);
	session_abandon(copy);
}

int recorder_check_baseline(sd_event_source *timer, UNUSED uint64_t time, void *context)
{
	struct recorder *recorder = context;
	bool is_stale;

	recorder_poll(recorder);
	is_stale = !recorder->has_incident &&
		   recorder->kernel_changes != session_count_kernel_changes(recorder->session);
	loop_set_timer(timer, is_stale ? SHORTEST_RENEWAL_GAP : CHECK_PERIOD);
	if (is_stale)
		renew(recorder);
	return 0;
}
