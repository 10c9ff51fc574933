/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/record-triggers.h"

#include "cli/command.h"
#include "common/util/text.h"

void record_triggers_tell(struct session *session, const char *path)
{
	const char *cause = manifest_property(session_manifest(session), "cause");
	const char *call = manifest_property(session_manifest(session), "call");

	if (cause)
		say("%s; 'cstrace decode --crash %s' shows the way there", cause, path);
	if (call && strcmp(call, "whole") != 0)
		say("the call is %s", call);
}

/* The first capture has the name that was given, and the second has ".2" after it. */
static char *path_of(const struct record_triggers *triggers, uint64_t number)
{
	const char *first = triggers->first_path;
	size_t length = strlen(first);

	while (length > 1 && first[length - 1] == '/')
		length--;
	return number == 1
		       ? strdup(first)
		       : text_format("%.*s.%llu", (int)length, first, (unsigned long long)number);
}

static void write_copy(void *context, struct save_job *job)
{
	cleanup_free char *path = path_of(context, job->incident.number);
	struct session_summary summary;

	if (!path) {
		error_no_memory(&job->error);
		return;
	}
	if (incident_collect(&job->incident, job->copy, NULL, &summary, &job->error) < 0)
		return;
	record_triggers_tell(job->copy, path);
	if (session_commit(job->copy, &job->error) == 0)
		job->path = TAKE(path);
}

int record_triggers_init(struct record_triggers *triggers, const struct request *request,
			 const char *path, const struct capture_access *access,
			 struct cst_error **error)
{
	triggers->request = request;
	triggers->first_path = path;
	triggers->output = (struct session_output){ path, access };
	triggers->saves.write = write_copy;
	triggers->saves.context = triggers;
	sem_init(&triggers->work, 0, 0);
	return save_queue_init(&triggers->saves, error);
}

void record_triggers_fire(struct record_triggers *triggers, const struct trigger *trigger)
{
	if (triggers->has_incident) {
		triggers->incident.coalesced++;
		return;
	}
	/* No ring holds that moment any more, but for the copy that has just been made. */
	if (trigger->time_ns < triggers->resumed)
		return;
	triggers->has_incident = true;
	triggers->incident =
		(struct incident){ *trigger, .time = time(NULL), .number = triggers->copied + 1 };
	triggers->stop_time = trigger_stop_time(trigger, triggers->request->after);
}

uint64_t record_triggers_due(const struct record_triggers *triggers)
{
	return triggers->has_incident ? triggers->stop_time : NEVER;
}

/* The recorder's own thread is real-time, and this one must not get in the program's way. */
static void *write_copies(void *argument)
{
	struct record_triggers *triggers = argument;

	pthread_setschedparam(pthread_self(), SCHED_OTHER, &(struct sched_param){ 0 });
	while (!triggers->is_ending)
		if (sem_wait(&triggers->work) == 0)
			save_queue_write(&triggers->saves);
	return NULL;
}

static void take_results(struct record_triggers *triggers)
{
	struct save_job *job;

	while ((job = save_queue_take(&triggers->saves))) {
		if (job->error && !triggers->failure)
			triggers->failure = TAKE(job->error);
		save_job_free(job);
	}
}

static int save_copy(struct record_triggers *triggers, struct cst_error **error)
{
	cleanup_free char *old_path = TAKE(triggers->later_path);
	struct session *copy;

	triggers->output.path = triggers->later_path = path_of(triggers, triggers->copied + 2);
	if (!triggers->later_path)
		return error_no_memory(error);
	if (!(copy = session_detach(triggers->session, &triggers->output, &triggers->resumed,
				    error)))
		return -1;
	triggers->incident.stopped = session_stop_time(copy);
	triggers->incident.resumed = triggers->resumed;
	triggers->has_incident = false;
	triggers->copied++;
	if (save_queue_add(&triggers->saves, copy, &triggers->incident, error) < 0)
		return -1;
	if (!triggers->has_writer)
		triggers->has_writer =
			pthread_create(&triggers->writer, NULL, write_copies, triggers) == 0;
	if (triggers->has_writer)
		sem_post(&triggers->work);
	if (!triggers->has_writer || save_queue_is_full(&triggers->saves))
		save_queue_write(&triggers->saves);
	return 0;
}

int record_triggers_work(struct record_triggers *triggers, bool has_ended, struct cst_error **error)
{
	struct trigger trigger;

	while (session_next_trigger(triggers->session, &trigger))
		record_triggers_fire(triggers, &trigger);
	if (triggers->copied)
		take_results(triggers);
	if (triggers->failure)
		return error_move(error, &triggers->failure);
	if (!triggers->has_incident || (!has_ended && now_ns() < triggers->stop_time))
		return 0;
	if (!has_ended && triggers->copied + 1 < triggers->request->captures)
		return save_copy(triggers, error);
	if (session_freeze(triggers->session, error) < 0)
		return -1;
	triggers->incident.stopped = session_stop_time(triggers->session);
	return 1;
}

int record_triggers_finish(struct record_triggers *triggers, struct cst_error **error)
{
	if (triggers->has_writer) {
		triggers->is_ending = true;
		sem_post(&triggers->work);
		pthread_join(triggers->writer, NULL);
	}
	save_queue_write(&triggers->saves);
	take_results(triggers);
	save_queue_release(&triggers->saves);
	sem_destroy(&triggers->work);
	free(triggers->later_path);
	return triggers->failure ? error_move(error, &triggers->failure) : 0;
}
