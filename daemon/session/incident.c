/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/session/incident.h"

#include <inttypes.h>

#include "common/format/crash.h"

static const char *const place_names[] = {
	[FAULT_IN_TRACE] = "in the trace",
	[FAULT_OVERWRITTEN] =
		"already overwritten; a larger buffer-size or fewer CPUs would keep it",
	[FAULT_NOT_TRACED] = "not traced by this profile",
	[FAULT_UNCERTAIN] = "perhaps overwritten; the trace has no clock or thread IDs to tell by",
};

static const char *const call_names[] = {
	[FAULT_IN_TRACE] = "whole",
	[FAULT_OVERWRITTEN] =
		("not whole, as the ring does not reach back to its start; a larger buffer-size or "
		 "fewer CPUs would keep more"),
	[FAULT_NOT_TRACED] = "not traced",
	[FAULT_UNCERTAIN] = "perhaps not whole; the trace has no clock or thread IDs to tell by",
};

static bool is_traced(const struct trigger *trigger, const struct plan *plan)
{
	if (trigger->kind == TRIGGER_KERNEL)
		return plan->request->kernel;
	return (BIT(trigger->pc, 63) ? plan->request->kernel
				     : request_traces_user(plan->request)) &&
	       CPU_ISSET(trigger->cpu, &plan->cpus);
}

static enum fault_place find_call(const struct trigger *trigger, const struct plan *plan,
				  const struct session_summary *summary)
{
	uint64_t start = trigger->time_ns - trigger->duration;

	if (plan->has_thread_ids && !summary->has_subject)
		return summary->has_wrapped ? FAULT_OVERWRITTEN : FAULT_NOT_TRACED;
	if (plan->has_thread_ids && summary->is_span_exact)
		return summary->subject_begin <= start ? FAULT_IN_TRACE : FAULT_OVERWRITTEN;
	if (start < summary->span.begin)
		return FAULT_OVERWRITTEN;
	return summary->has_wrapped ? FAULT_UNCERTAIN : FAULT_IN_TRACE;
}

enum fault_place incident_find_fault(const struct incident *incident, const struct plan *plan,
				     const struct session_summary *summary)
{
	const struct trigger *trigger = &incident->trigger;
	bool knows_thread = trigger->kind == TRIGGER_CRASH && plan->has_thread_ids;

	if (!is_traced(trigger, plan))
		return FAULT_NOT_TRACED;
	if (trigger->kind == TRIGGER_SLOW_CALL)
		return find_call(trigger, plan, summary);
	if (!summary->has_wrapped)
		return knows_thread && !summary->has_subject ? FAULT_NOT_TRACED : FAULT_IN_TRACE;
	if ((summary->is_span_exact && trigger->time_ns < summary->span.begin) ||
	    (knows_thread && !summary->has_subject && plan->filters->count == 0))
		return FAULT_OVERWRITTEN;
	if (knows_thread)
		return summary->has_subject ? FAULT_IN_TRACE : FAULT_UNCERTAIN;
	return summary->is_span_exact ? FAULT_IN_TRACE : FAULT_UNCERTAIN;
}

static int set_time(struct manifest *manifest, const char *name, const char *qualifier,
		    uint64_t nanoseconds, struct cst_error **error)
{
	return manifest_set_property(manifest, error, name, "%s%.3f ms", qualifier,
				     (double)nanoseconds / MILLISECOND);
}

static int set_count(struct manifest *manifest, const char *name, uint64_t count,
		     struct cst_error **error)
{
	return count ? manifest_set_property(manifest, error, name, "%" PRIu64, count) : 0;
}

static const char *find_program(const struct trigger *trigger, const struct manifest *manifest)
{
	const struct crash process = { .pid = trigger->pid, .time_ns = trigger->time_ns };

	return crash_find_program(trigger_has_thread(trigger) ? &process : &trigger->crash,
				  &manifest->history);
}

static int describe_outcome(const struct incident *incident, const struct plan *plan,
			    const struct session_summary *summary, struct manifest *manifest,
			    struct cst_error **error)
{
	const struct trigger *trigger = &incident->trigger;

	if (trigger->kind == TRIGGER_REQUEST)
		return manifest_set_property(manifest, error, "label", "%s", trigger->text);
	if (trigger->kind == TRIGGER_SLOW_CALL)
		return manifest_set_property(
			manifest, error, "call", "%s",
			call_names[incident_find_fault(incident, plan, summary)]);
	if (!trigger_is_fault(trigger))
		return 0;
	return manifest_set_property(manifest, error, "fault", "%s",
				     place_names[incident_find_fault(incident, plan, summary)]);
}

static int describe(const struct incident *incident, const struct plan *plan,
		    const struct session_summary *summary, struct manifest *manifest,
		    struct cst_error **error)
{
	const struct trigger *trigger = &incident->trigger;
	cleanup_free char *cause = trigger_describe(trigger, find_program(trigger, manifest));
	bool is_exact = summary->is_span_exact || !summary->has_wrapped;
	char time[32] = "";
	struct tm parts;

	if (!cause)
		return error_no_memory(error);
	if (gmtime_r(&incident->time, &parts))
		strftime(time, sizeof(time), "%FT%TZ", &parts);
	if (manifest_set_property(manifest, error, "trigger", "%s", trigger_name(trigger->kind)) <
		    0 ||
	    manifest_set_property(manifest, error, "cause", "%s", cause) < 0 ||
	    manifest_set_property(manifest, error, "time", "%s", time) < 0 ||
	    set_time(manifest, "covers", is_exact ? "" : "at most ",
		     summary->span.end - summary->span.begin, error) < 0 ||
	    set_time(manifest, "stop-delay", "", incident->stopped - trigger->time_ns, error) < 0 ||
	    (incident->resumed && set_time(manifest, "blind-time", "",
					   incident->resumed - incident->stopped, error) < 0) ||
	    set_count(manifest, "coalesced", incident->coalesced, error) < 0 ||
	    set_count(manifest, "suppressed", incident->suppressed, error) < 0)
		return -1;
	return describe_outcome(incident, plan, summary, manifest, error);
}

int incident_collect(const struct incident *incident, struct session *session,
		     const struct session_output *output, struct session_summary *summary,
		     struct cst_error **error)
{
	const struct trigger *trigger = &incident->trigger;
	struct session_snapshot snapshot = { .output = output };

	if (trigger->kind == TRIGGER_CRASH)
		snapshot.crash = &trigger->crash;
	else if (trigger->kind != TRIGGER_KERNEL)
		snapshot.trigger = (struct trigger_mark){ trigger->time_ns, trigger->pc,
							  trigger->pid, trigger->tid };
	if (session_collect(session, &snapshot, summary, error) < 0)
		return -1;
	return describe(incident, session_plan(session), summary, session_manifest(session), error);
}
