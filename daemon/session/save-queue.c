/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/session/save-queue.h"

#include <sys/eventfd.h>

enum { MAX_UNWRITTEN = 4 };

int save_queue_init(struct save_queue *queue, struct cst_error **error)
{
	pthread_mutexattr_t attributes;

	/* The ring's thread is real-time, and must not wait for the writer's turn on a CPU. */
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&queue->lock, &attributes);
	pthread_mutexattr_destroy(&attributes);
	pthread_mutex_init(&queue->writing, NULL);
	queue->news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return queue->news < 0 ? error_from_errno(error, errno, "cannot set up the event loop") : 0;
}

void save_queue_release(struct save_queue *queue)
{
	close_at_exit(&queue->news);
}

static void append(struct save_queue *queue, struct save_job **list, struct save_job *job)
{
	pthread_mutex_lock(&queue->lock);
	while (*list)
		list = &(*list)->next;
	*list = job;
	pthread_mutex_unlock(&queue->lock);
}

static struct save_job *take_first(struct save_queue *queue, struct save_job **list)
{
	struct save_job *job;

	pthread_mutex_lock(&queue->lock);
	if ((job = *list))
		*list = TAKE(job->next);
	pthread_mutex_unlock(&queue->lock);
	return job;
}

int save_queue_add(struct save_queue *queue, struct session *copy, const struct incident *incident,
		   struct cst_error **error)
{
	struct save_job *job = malloc(sizeof(*job));

	if (!job) {
		session_abandon(copy);
		return error_no_memory(error);
	}
	*job = (struct save_job){ .copy = copy, .incident = *incident };
	queue->unwritten++;
	append(queue, &queue->waiting, job);
	return 0;
}

bool save_queue_is_full(const struct save_queue *queue)
{
	return queue->unwritten >= MAX_UNWRITTEN;
}

void save_queue_write(struct save_queue *queue)
{
	struct save_job *job;

	pthread_mutex_lock(&queue->writing);
	while ((job = take_first(queue, &queue->waiting))) {
		queue->write(queue->context, job);
		session_abandon(TAKE(job->copy));
		append(queue, &queue->done, job);
		queue->unwritten--;
		eventfd_write(queue->news, 1);
	}
	pthread_mutex_unlock(&queue->writing);
}

struct save_job *save_queue_take(struct save_queue *queue)
{
	eventfd_t count;

	eventfd_read(queue->news, &count);
	return take_first(queue, &queue->done);
}

void save_job_free(struct save_job *job)
{
	if (!job)
		return;
	free(job->path);
	error_clear(&job->error);
	free(job);
}
