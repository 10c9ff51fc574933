/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Copies of a ring that wait to be written, while the ring runs on. The thread that watches the
 * ring adds them and takes them back. Any thread may write them; they are written one at a time,
 * in order.
 */
#pragma once

#include <pthread.h>

#include "daemon/session/incident.h"

struct save_job {
	struct session *copy; /* from session_detach(); it is closed once it has been written */
	struct incident incident;
	char *path; /* of the capture; the job owns it */
	struct cst_error *error; /* if there is no capture */
	struct save_job *next;
};

struct save_queue {
	/* Writes @job's copy, and sets its path or its error. */
	void (*write)(void *context, struct save_job *job);
	void *context;
	int news; /* an eventfd, readable when a job is done */
	pthread_mutex_t lock, writing;
	struct save_job *waiting, *done;
	_Atomic size_t unwritten;
};

/* Set @write and @context first. */
int save_queue_init(struct save_queue *queue, struct cst_error **error);
/* Every job must have been taken back. */
void save_queue_release(struct save_queue *queue);

/* Takes @copy, even on failure. */
int save_queue_add(struct save_queue *queue, struct session *copy, const struct incident *incident,
		   struct cst_error **error);
/* Whether the copies hold so much memory that no other should be made before they are written. */
bool save_queue_is_full(const struct save_queue *queue);
/* Returns once every job that was added before the call has been written. */
void save_queue_write(struct save_queue *queue);
/* The oldest job that is done, or NULL. */
struct save_job *save_queue_take(struct save_queue *queue);
void save_job_free(struct save_job *job);

DEFINE_CLEANUP(struct save_job *, save_job_free)
