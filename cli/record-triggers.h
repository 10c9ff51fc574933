/* SPDX-License-Identifier: Apache-2.0 */
/* The triggers of `cstrace record`. The last one ends the recording; the others save copies. */
#pragma once

#include <semaphore.h>

#include "daemon/session/save-queue.h"

/* Zero it. */
struct record_triggers {
	struct session *session;
	const struct request *request;
	struct session_output output; /* of the capture that the session is making */
	const char *first_path;
	char *later_path; /* that of @output, after the first */
	uint64_t copied; /* how many captures came before that one */

	bool has_incident;
	struct incident incident;
	uint64_t stop_time; /* of the ring, for that incident */
	uint64_t resumed;

	struct save_queue saves;
	pthread_t writer;
	sem_t work; /* for the writer */
	bool has_writer;
	_Atomic bool is_ending;
	struct cst_error *failure; /* of the first copy that could not be written */
};

/* Sets @output for the session to be opened with. @access must outlive it. */
int record_triggers_init(struct record_triggers *triggers, const struct request *request,
			 const char *path, const struct capture_access *access,
			 struct cst_error **error);
void record_triggers_fire(struct record_triggers *triggers, const struct trigger *trigger);
/* When record_triggers_work() must next be called, besides after each dispatch. */
uint64_t record_triggers_due(const struct record_triggers *triggers);
/* Returns 1 if the ring has stopped for the last trigger, 0, or -1. */
int record_triggers_work(struct record_triggers *triggers, bool has_ended,
			 struct cst_error **error);
/* Tells the user why a collected capture was made. */
void record_triggers_tell(struct session *session, const char *path);
/* Waits for the copies to be written, and frees. Call it before the session is closed. */
int record_triggers_finish(struct record_triggers *triggers, struct cst_error **error);
