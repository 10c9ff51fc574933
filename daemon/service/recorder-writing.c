/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Writes the copies of the ring into the archive, while the loop goes on watching for triggers.
 *
 * Writing makes far more trace than a ring holds, and the trace units can leave out only one
 * thread, which is the main one. So that thread writes, and a deputy runs the loop for it
 * meanwhile.
 */
#include <malloc.h>
#include <sys/eventfd.h>

#include "daemon/service/log.h"
#include "daemon/service/recorder.h"
#include "daemon/service/saving.h"

struct deputy {
	sd_event *loop;
	_Atomic bool is_relieved;
	int result;
};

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

/* The configuration cannot change meanwhile, as a reload first waits for every copy. */
static void write_job(void *context, struct save_job *job)
{
	const struct recorder *recorder = context;

	job->path = save_incident(job->copy, &recorder->archive, recorder->config->profile,
				  &job->incident, &job->error);
	if (job->path)
		recorder_prune(recorder);
}

/* A request that follows a save can find the ring empty. That save has all that it asked for. */
static bool is_answered_already(const struct recorder *recorder, const struct save_job *job)
{
	return recorder->previous && cst_error_code(job->error) == CST_ERROR_EMPTY &&
	       !trigger_is_fault(&job->incident.trigger) &&
	       job->incident.stopped - recorder->previous_end < SECOND;
}

void recorder_conclude(struct recorder *recorder, const struct save_job *job)
{
	cleanup_free char *earlier = NULL;

	if (job->path) {
		recorder->counts.saved++;
	} else if (is_answered_already(recorder, job)) {
		recorder->counts.coalesced++;
		earlier = TAKE(recorder->previous);
	} else {
		recorder->counts.failed++;
		log_error(cst_error_code(job->error) == CST_ERROR_EMPTY ? LOG_WARNING : LOG_ERR,
			  "save-failed", "nothing was saved", job->error);
	}
	free(recorder->previous);
	recorder->previous = job->path ? strdup(job->path) : NULL;
	recorder->previous_end = job->incident.resumed;
	recorder->answered = job->incident.number;
	if (recorder->on_saved)
		recorder->on_saved(recorder->context, recorder->answered, job->path ?: earlier,
				   job->error);
}

static int on_written(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
		      void *context)
{
	struct recorder *recorder = context;
	struct save_job *job;

	while ((job = save_queue_take(&recorder->saves))) {
		recorder_conclude(recorder, job);
		save_job_free(job);
	}
	return 0;
}

int recorder_prepare_writing(struct recorder *recorder, struct cst_error **error)
{
	recorder->saves.write = write_job;
	recorder->saves.context = recorder;
	if (save_queue_init(&recorder->saves, error) < 0)
		return -1;
	return loop_check(sd_event_add_io(recorder->loop, &recorder->written, recorder->saves.news,
					  EPOLLIN, on_written, recorder),
			  error);
}

void recorder_flush(struct recorder *recorder)
{
	if (recorder->saves.unwritten) {
		recorder_set_urgent(recorder, false);
		save_queue_write(&recorder->saves);
		recorder_set_urgent(recorder, true);
	}
	on_written(NULL, -1, 0, recorder);
}

static bool is_running(sd_event *loop)
{
	return sd_event_get_state(loop) != SD_EVENT_FINISHED;
}

static void *stand_in(void *argument)
{
	struct deputy *deputy = argument;

	while (!deputy->is_relieved && deputy->result >= 0 && is_running(deputy->loop))
		deputy->result = sd_event_run(deputy->loop, NEVER);
	return NULL;
}

/* The deputy inherits this thread's priority. Without one, triggers wait until the end. */
static int write_behind(struct recorder *recorder)
{
	struct deputy deputy = { .loop = recorder->loop };
	pthread_t thread;
	bool has_deputy = pthread_create(&thread, NULL, stand_in, &deputy) == 0;

	recorder_set_urgent(recorder, false);
	save_queue_write(&recorder->saves);
	malloc_trim(0);
	/* This thread is about to take the loop back, and must not wait for a CPU then. */
	recorder_set_urgent(recorder, true);
	deputy.is_relieved = true;
	eventfd_write(recorder->saves.news, 1);
	if (has_deputy)
		pthread_join(thread, NULL);
	/* The deputy may have started or stopped a profile. */
	recorder_set_urgent(recorder, true);
	return deputy.result;
}

int recorder_run(struct recorder *recorder, struct cst_error **error)
{
	int result = 0;

	while (result >= 0 && is_running(recorder->loop))
		result = recorder->saves.unwritten ? write_behind(recorder)
						   : sd_event_run(recorder->loop, NEVER);
	return loop_check(result, error);
}
