/* SPDX-License-Identifier: Apache-2.0 */
/* From a trigger to a copy of the ring: stop first, merge what else comes, copy, and trace on. */
#include "daemon/service/log.h"
#include "daemon/service/recorder.h"

static void log_trigger(const struct trigger *trigger, const char *event, const char *outcome)
{
	cleanup_free char *cause = trigger_describe(trigger, NULL);

	log_event(LOG_WARNING, event, "%s: %s", outcome, cause ?: trigger_name(trigger->kind));
}

/* A sink that failed to stop is tried again when it is read, and reported then. */
static void stop_ring(struct recorder *recorder)
{
	if (recorder->incident.stopped)
		return;
	session_freeze(recorder->session, NULL);
	recorder->incident.stopped = now_ns();
	/* The bus comes before this timer, so that callers who are queued share the capture. */
	loop_set_timer(recorder->save_timer, 0);
}

/* The capture is about a fault if there was one before the stop. */
static void coalesce(struct recorder *recorder, const struct trigger *trigger)
{
	struct incident *incident = &recorder->incident;

	recorder->counts.coalesced++;
	incident->coalesced += recorder->has_incident;
	if (!trigger_is_fault(trigger))
		return;
	if (recorder->has_incident)
		stop_ring(recorder);
	if (recorder->has_incident && !trigger_is_fault(&incident->trigger) &&
	    trigger->time_ns > recorder->resumed && trigger->time_ns < incident->stopped)
		incident->trigger = *trigger;
	else
		log_trigger(trigger, "coalesced",
			    "no capture of its own, as the ring was being copied for another");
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
	uint64_t stop, now;

	if (!recorder->session)
		return;
	if (recorder->has_incident || trigger->time_ns < recorder->resumed) {
		coalesce(recorder, trigger);
		return;
	}
	if (!admit(recorder, trigger))
		return;
	recorder->incident = (struct incident){ .trigger = *trigger,
						.time = time(NULL),
						.number = ++recorder->incidents,
						.suppressed = recorder->newly_suppressed };
	recorder->newly_suppressed = 0;
	recorder->has_incident = true;
	stop = trigger_stop_time(trigger, recorder->config->profile->request.after);
	now = now_ns();
	if (stop > now)
		loop_set_timer(recorder->save_timer, stop - now);
	else
		stop_ring(recorder);
}

void recorder_poll(struct recorder *recorder)
{
	struct trigger trigger;

	watches_poll(&recorder->watches);
	while (recorder->session && session_next_trigger(recorder->session, &trigger))
		if (trigger.kind != TRIGGER_REQUEST || recorder->config->profile->triggers.request)
			recorder_fire(recorder, &trigger);
}

void recorder_fire_stop(struct recorder *recorder)
{
	recorder_poll(recorder);
	if (recorder->config->profile->triggers.stop)
		recorder_fire(recorder,
			      &(struct trigger){ .kind = TRIGGER_STOP, .time_ns = now_ns() });
}

static void date_report(struct incident *incident)
{
	uint64_t time_ns = kernel_log_time_ns(incident->trigger.report.log_time);

	if (time_ns)
		incident->trigger.time_ns = MIN(time_ns, incident->trigger.time_ns);
}

/* Incidents end in order, so those that wait to be written go first. */
static void fail_to_copy(struct recorder *recorder, struct cst_error *cause)
{
	cleanup_error struct cst_error *error = NULL;

	recorder_flush(recorder);
	recorder_conclude(recorder,
			  &(struct save_job){ .incident = recorder->incident, .error = cause });
	if (session_resume(recorder->session, &error) < 0)
		recorder_recover(recorder, error);
}

void recorder_copy(struct recorder *recorder)
{
	cleanup_error struct cst_error *error = NULL;
	struct incident *incident = &recorder->incident;
	struct session *copy;

	if (!recorder->has_incident)
		return;
	stop_ring(recorder);
	recorder_poll(recorder);
	copy = session_detach(recorder->session, NULL, &incident->resumed, &error);
	if (!copy)
		incident->resumed = now_ns();
	if (incident->trigger.kind == TRIGGER_KERNEL)
		date_report(incident);
	recorder->resumed = incident->resumed;
	recorder->has_incident = false;
	sd_event_source_set_enabled(recorder->save_timer, SD_EVENT_OFF);
	if (!copy || save_queue_add(&recorder->saves, copy, incident, &error) < 0)
		fail_to_copy(recorder, error);
	else if (save_queue_is_full(&recorder->saves))
		recorder_flush(recorder);
}

void recorder_save(struct recorder *recorder)
{
	recorder_copy(recorder);
	recorder_flush(recorder);
}
