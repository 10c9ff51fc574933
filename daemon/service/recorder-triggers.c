/* SPDX-License-Identifier: Apache-2.0 */
/* From a trigger to a capture: stop first, merge what else comes, save, and trace on. */
#include <inttypes.h>
#include <malloc.h>

#include "daemon/service/log.h"
#include "daemon/service/recorder.h"
#include "daemon/service/saving.h"

/* Between the stop and the save, so that callers who are already queued share the capture. */
#define GATHERING_TIME (5 * MILLISECOND)

static void log_trigger(const struct trigger *trigger, const char *event, const char *outcome)
{
	cleanup_free char *cause = trigger_describe(trigger, NULL);

	log_event(LOG_WARNING, event, "%s: %s", outcome, cause ?: trigger_name(trigger->kind));
}

/* The capture is about a fault if there was one before the stop. */
static void coalesce(struct recorder *recorder, const struct trigger *trigger)
{
	struct incident *incident = &recorder->incident;

	recorder->counts.coalesced++;
	incident->coalesced += recorder->has_incident;
	if (!trigger_is_fault(trigger))
		return;
	if (recorder->has_incident && !trigger_is_fault(&incident->trigger) &&
	    trigger->time_ns > recorder->resumed && trigger->time_ns < incident->stopped)
		incident->trigger = *trigger;
	else
		log_trigger(trigger, "coalesced",
			    "no capture of its own, as another was under way");
}

/* Each kind has its own allowance, so that a storm of one cannot hide another. */
static bool admit(struct recorder *recorder, const struct trigger *trigger)
{
	if (!trigger_is_limited(trigger) ||
	    rate_limit_admit(&recorder->limits[trigger->kind], &recorder->config->profile->rate,
			     now_ns()))
		return true;
	recorder->counts.suppressed++;
	if (recorder->newly_suppressed++ == 0)
		log_trigger(trigger, "suppressed",
			    "past the rate limit; only counting until the next capture");
	return false;
}

void recorder_fire(struct recorder *recorder, const struct trigger *trigger)
{
	if (!recorder->session)
		return;
	if (recorder->has_incident || trigger->time_ns < recorder->resumed) {
		coalesce(recorder, trigger);
		return;
	}
	if (!admit(recorder, trigger))
		return;
	/* A sink that failed to stop is tried again when it is read, and reported then. */
	session_freeze(recorder->session, NULL);
	recorder->incident = (struct incident){ .trigger = *trigger,
						.stopped = now_ns(),
						.time = time(NULL),
						.suppressed = recorder->newly_suppressed };
	recorder->newly_suppressed = 0;
	recorder->has_incident = true;
	loop_set_timer(recorder->save_timer, GATHERING_TIME);
}

void recorder_fire_stop(struct recorder *recorder)
{
	watches_poll(&recorder->watches);
	if (recorder->config->profile->triggers.stop)
		recorder_fire(recorder,
			      &(struct trigger){ .kind = TRIGGER_STOP, .time_ns = now_ns() });
}

void recorder_prune(const struct recorder *recorder)
{
	cleanup_error struct cst_error *error = NULL;
	int count =
		archive_prune(&recorder->archive, &recorder->config->profile->retention, &error);

	if (count < 0)
		log_error(LOG_ERR, "prune-failed", "old captures remain", error);
	else if (count)
		log_event(LOG_INFO, "pruned", "removed the oldest %d of the captures", count);
}

static void date_report(struct incident *incident)
{
	uint64_t time_ns = kernel_log_time_ns(incident->trigger.report.log_time);

	if (time_ns)
		incident->trigger.time_ns = MIN(time_ns, incident->trigger.time_ns);
}

static void trace_on(struct recorder *recorder)
{
	cleanup_error struct cst_error *error = NULL;

	watches_poll(&recorder->watches);
	recorder->has_incident = false;
	sd_event_source_set_enabled(recorder->save_timer, SD_EVENT_OFF);
	recorder_set_urgent(recorder, true);
	if (session_resume(recorder->session, &error) < 0)
		recorder_recover(recorder, error);
	recorder->resumed = now_ns();
}

/* A request that waited out a save can find the ring empty. That save has all that it asked for. */
static bool is_answered_already(const struct recorder *recorder, const struct cst_error *error)
{
	return recorder->previous && cst_error_code(error) == CST_ERROR_EMPTY &&
	       !trigger_is_fault(&recorder->incident.trigger) &&
	       recorder->incident.stopped - recorder->resumed < SECOND;
}

static char *save_and_count(struct recorder *recorder, struct cst_error **error)
{
	char *path = save_incident(recorder->session, &recorder->archive, recorder->config->profile,
				   &recorder->incident, error);

	if (path) {
		recorder->counts.saved++;
		recorder_prune(recorder);
	} else if (is_answered_already(recorder, *error)) {
		recorder->counts.coalesced++;
		return TAKE(recorder->previous);
	} else {
		recorder->counts.failed++;
		log_error(cst_error_code(*error) == CST_ERROR_EMPTY ? LOG_WARNING : LOG_ERR,
			  "save-failed", "nothing was saved", *error);
	}
	free(recorder->previous);
	recorder->previous = path ? strdup(path) : NULL;
	return path;
}

void recorder_save(struct recorder *recorder)
{
	cleanup_error struct cst_error *error = NULL;
	cleanup_free char *path = NULL;

	if (!recorder->has_incident)
		return;
	recorder_set_urgent(recorder, false);
	watches_poll(&recorder->watches);
	if (recorder->incident.trigger.kind == TRIGGER_KERNEL)
		date_report(&recorder->incident);
	path = save_and_count(recorder, &error);
	malloc_trim(0);
	trace_on(recorder);
	if (recorder->on_saved)
		recorder->on_saved(recorder->context, path, error);
}
