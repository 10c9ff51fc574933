/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/service/saving.h"

#include <systemd/sd-daemon.h>

#include "common/util/text.h"
#include "daemon/service/log.h"

static int copy_properties(struct manifest *to, const struct manifest *from,
			   struct cst_error **error)
{
	array_for_each(property, &from->properties)
		if (manifest_set_property(to, error, property->name, "%s", property->value) < 0)
			return -1;
	return 0;
}

static void log_capture(const struct manifest *facts, const struct session_summary *summary,
			bool misses_fault)
{
	const char *path = manifest_property(facts, "capture");
	const char *fault = manifest_property(facts, "fault");
	const char *call = manifest_property(facts, "call");

	log_facts(misses_fault ? LOG_WARNING : LOG_NOTICE, "capture", facts,
		  "saved %s: %s; it covers %s%s%s%s%s", path, manifest_property(facts, "cause"),
		  manifest_property(facts, "covers"), fault ? ", and the fault is " : "",
		  fault ?: "", call ? ", and the call is " : "", call ?: "");
	if (summary->missing_images)
		log_event(LOG_WARNING, "code-missing",
			  "%s lacks the code of %zu files, which had changed, were out of reach or "
			  "did not fit on the disk; `cstrace info` names them",
			  path, summary->missing_images);
	if (summary->lost_events)
		log_event(LOG_WARNING, "code-missing",
			  "the kernel dropped %zu reports of mappings, so %s may lack some code",
			  summary->lost_events, path);
}

static int save_as(struct session *session, const struct session_output *output,
		   const struct profile *profile, const struct incident *incident,
		   struct cst_error **error)
{
	const struct plan *plan = session_plan(session);
	cleanup_manifest struct manifest facts = { 0 };
	struct session_summary summary;

	/* On a slow disk, each half of a save may need the watchdog's whole patience. */
	sd_notify(false, "WATCHDOG=1");
	if (incident_collect(incident, session, output, &summary, error) < 0)
		return -1;
	sd_notify(false, "WATCHDOG=1");
	if (summary.has_trace && !summary.has_instructions)
		return session_explain_silence(session, -1, error);
	if (manifest_set_property(session_manifest(session), error, "profile", "%s",
				  profile->name.text) < 0 ||
	    copy_properties(&facts, session_manifest(session), error) < 0 ||
	    manifest_set_property(&facts, error, "capture", "%s", output->path) < 0 ||
	    session_commit(session, error) < 0)
		return -1;
	log_capture(&facts, &summary,
		    (trigger_is_fault(&incident->trigger) ||
		     incident->trigger.kind == TRIGGER_SLOW_CALL) &&
			    incident_find_fault(incident, plan, &summary) == FAULT_OVERWRITTEN);
	return 0;
}

char *save_incident(struct session *session, const struct archive *archive,
		    const struct profile *profile, const struct incident *incident,
		    struct cst_error **error)
{
	cleanup_free char *path = archive_next_path(archive, trigger_name(incident->trigger.kind),
						    incident->time, error);
	const struct session_output output = { path, &archive->access };

	if (path && save_as(session, &output, profile, incident, error) == 0)
		return TAKE(path);
	if (error && (cst_error_errno(*error) == ENOSPC || cst_error_errno(*error) == EDQUOT))
		error_add_hint(error, "free some space for %s, or lower the retention size",
			       archive->path);
	return NULL;
}
