/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/api/crew.h"

#include <signal.h>

enum {
	FIRST_STRETCH = 32 << 10,
	MAX_STRETCH = 8 << 20,
	FIRST_WARM_UP = 2 * PIECE_SIZE, /* a usual sync period is 4 KB */
	MAX_WARM_UP = 2 << 20,
	MAX_TRUST = 32,
	WRONG_GUESS_COST = 4,
	/* Stretches aim at a number of records, so that memory is bounded whatever the trace. */
	MOST_TASK_RECORDS = 1 << 17,
	LEAST_TASK_RECORDS = 1 << 13,
	RECORDS_FOR_EACH_JOB = 1 << 20,
};

enum outcome { TASK_RUNNING, TASK_DONE, TASK_NO_SYNC, TASK_FAILED };

struct task {
	struct task *next;
	struct lane *lane;
	struct place begin, end;
	uint64_t stretch, warm_up;
	enum outcome outcome;
	bool is_guess;
	struct pipeline guess;
	struct cursor cursor;
	struct batch batch;
};

struct worker {
	struct crew *crew;
	pthread_t thread;
	struct workbench bench;
};

struct crew {
	pthread_mutex_t lock;
	pthread_cond_t has_room, has_result;
	struct lane *const *lanes;
	size_t lane_count, task_records;
	struct task *tasks, *idle;
	size_t task_count;
	struct worker *workers;
	size_t worker_count;
	bool is_stopping;
};

static struct place claim_stretch(struct lane *lane)
{
	struct lead *lead = &lane->lead;

	lead->unclaimed =
		route_advance(&lane->route, lead->unclaimed, MAX(lead->stretch, 4 * lead->warm_up),
			      lead->trust > 0 && lead->warm_up <= MAX_WARM_UP);
	return lead->unclaimed;
}

static bool is_needed_sooner(const struct lane *a, const struct lane *b)
{
	if (a->route.order != MERGE_BY_TIME)
		return a->lead.unclaimed.fragment < b->lead.unclaimed.fragment;
	return a->lead.count != b->lead.count ? a->lead.count < b->lead.count
					      : a->lead.key < b->lead.key;
}

static struct lane *neediest_lane(const struct crew *crew)
{
	struct lane *best = NULL;

	for (size_t i = 0; i < crew->lane_count; i++) {
		struct lane *lane = crew->lanes[i];

		if (place_is_before(lane->lead.unclaimed, route_end(&lane->route)) &&
		    (!best || is_needed_sooner(lane, best)))
			best = lane;
	}
	return best;
}

static struct task *claim_task(struct crew *crew)
{
	struct task *task = crew->idle;
	struct lane *lane = task ? neediest_lane(crew) : NULL;

	if (!lane)
		return NULL;
	crew->idle = TAKE(task->next);
	task->lane = lane;
	task->begin = lane->lead.unclaimed;
	task->end = claim_stretch(lane);
	task->warm_up = lane->lead.warm_up;
	task->stretch = MAX(lane->lead.stretch, 4 * task->warm_up);
	task->outcome = TASK_RUNNING;
	*(lane->lead.count++ ? &lane->lead.last->next : &lane->lead.first) = task;
	lane->lead.last = task;
	return task;
}

/* After a failure the reader decodes the stretch itself, and so meets the error in its place. */
static enum outcome run_task(const struct crew *crew, struct task *task, struct workbench *bench)
{
	const struct route *route = &task->lane->route;

	batch_clear(&task->batch);
	cursor_seek(&task->cursor, route, task->begin);
	task->is_guess = !route_starts_fragment(route, task->begin);
	if (task->is_guess) {
		int found = cursor_guess(&task->cursor, route, task->begin, task->warm_up, bench,
					 &task->batch, NULL);

		if (found == 0)
			return TASK_NO_SYNC;
		if (found < 0 || !pipeline_copy(&task->guess, &task->cursor.pipeline))
			return TASK_FAILED;
	}
	if (cursor_run(&task->cursor, task->end, bench, &task->batch, 2 * crew->task_records - 1024,
		       NULL) < 0)
		return TASK_FAILED;
	return TASK_DONE;
}

/* With the lock held. False if there is nothing to do. */
static bool do_one_task(struct crew *crew, struct workbench *bench)
{
	struct task *task = claim_task(crew);
	enum outcome outcome;

	if (!task)
		return false;
	pthread_mutex_unlock(&crew->lock);
	outcome = run_task(crew, task, bench);
	pthread_mutex_lock(&crew->lock);
	task->outcome = outcome;
	pthread_cond_signal(&crew->has_result);
	return true;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct crew *crew = worker->crew;

	pthread_mutex_lock(&crew->lock);
	while (!crew->is_stopping)
		if (!do_one_task(crew, &worker->bench))
			pthread_cond_wait(&crew->has_room, &crew->lock);
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

#define SWAP(a, b)                                                                                 \
	do {                                                                                       \
		__typeof__(a) held_;                                                               \
		memcpy(&held_, &(a), sizeof(a));                                                   \
		memcpy(&(a), &(b), sizeof(a));                                                     \
		memcpy(&(b), &held_, sizeof(a));                                                   \
	} while (0)

static void take_result(const struct crew *crew, struct lane *lane, struct task *task)
{
	struct lead *lead = &lane->lead;
	uint64_t stretch;

	if (task->outcome == TASK_NO_SYNC) {
		lead->warm_up = MAX(lead->warm_up, 2 * task->warm_up);
		return;
	}
	if (task->outcome == TASK_FAILED ||
	    (task->is_guess && !pipeline_equal(&task->guess, &lane->cursor.pipeline))) {
		lead->trust -= WRONG_GUESS_COST;
		return;
	}
	lead->trust = MIN(lead->trust + task->is_guess, MAX_TRUST);
	stretch = task->stretch * crew->task_records / (task->batch.records.count + 1);
	lead->stretch = MIN(stretch, MIN(2 * task->stretch, (uint64_t)MAX_STRETCH));
	if (task->batch.marks.count)
		lead->key = task->batch.marks.items[task->batch.marks.count - 1].key;
	SWAP(lane->cursor, task->cursor);
	SWAP(lane->batch, task->batch);
}

void crew_next_stretch(struct crew *crew, struct lane *lane, struct workbench *bench)
{
	struct task *task;

	pthread_mutex_lock(&crew->lock);
	lane->lead.key = lane->key;
	task = lane->lead.first;
	if (task) {
		while (task->outcome == TASK_RUNNING)
			if (!do_one_task(crew, bench))
				pthread_cond_wait(&crew->has_result, &crew->lock);
		lane->stretch_end = task->end;
		take_result(crew, lane, task);
		lane->lead.first = task->next;
		lane->lead.count--;
		task->next = crew->idle;
		crew->idle = task;
		pthread_cond_signal(&crew->has_room);
	} else {
		lane->stretch_end = claim_stretch(lane);
	}
	pthread_mutex_unlock(&crew->lock);
}

/* The program's signal handlers are to run on its own threads. */
static int start_workers(struct crew *crew, size_t count, struct block_table *blocks,
			 struct cst_error **error)
{
	sigset_t all, old;
	int result = 0;

	sigfillset(&all);
	sigdelset(&all, SIGBUS);
	sigdelset(&all, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	for (; crew->worker_count < count; crew->worker_count++) {
		struct worker *worker = &crew->workers[crew->worker_count];

		worker->crew = crew;
		result = graph_init(&worker->bench.graph, blocks, error);
		/* With fewer threads the records are the same. */
		if (result < 0 || pthread_create(&worker->thread, NULL, work, worker) != 0) {
			workbench_free(&worker->bench);
			break;
		}
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return result;
}

static void plan_tasks(struct crew *crew, unsigned int jobs)
{
	size_t share = (size_t)jobs * RECORDS_FOR_EACH_JOB / (crew->task_count + crew->lane_count);

	crew->task_records = MIN(MAX(share, (size_t)LEAST_TASK_RECORDS), (size_t)MOST_TASK_RECORDS);
	for (size_t i = 0; i < crew->task_count; i++) {
		crew->tasks[i].next = crew->idle;
		crew->idle = &crew->tasks[i];
	}
	for (size_t i = 0; i < crew->lane_count; i++)
		crew->lanes[i]->lead = (struct lead){ .unclaimed = crew->lanes[i]->cursor.place,
						      .stretch = FIRST_STRETCH,
						      .warm_up = FIRST_WARM_UP,
						      .trust = MAX_TRUST };
}

struct crew *crew_new(struct lane *const *lanes, size_t lane_count, unsigned int jobs,
		      struct block_table *blocks, struct cst_error **error)
{
	size_t task_count = 2 * jobs + (lanes[0]->route.order == MERGE_BY_TIME ? lane_count : 0);
	struct crew *crew = malloc(sizeof(*crew));

	if (!crew) {
		error_no_memory(error);
		return NULL;
	}
	*crew = (struct crew){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
			       PTHREAD_COND_INITIALIZER, .lanes = lanes, .lane_count = lane_count };
	crew->workers = calloc(jobs, sizeof(*crew->workers));
	crew->tasks = calloc(task_count, sizeof(*crew->tasks));
	if (crew->workers && crew->tasks) {
		crew->task_count = task_count;
		plan_tasks(crew, jobs);
		if (start_workers(crew, jobs - 1, blocks, error) == 0)
			return crew;
	}
	error_no_memory(error);
	crew_free(crew);
	return NULL;
}

void crew_free(struct crew *crew)
{
	if (!crew)
		return;
	pthread_mutex_lock(&crew->lock);
	crew->is_stopping = true;
	pthread_cond_broadcast(&crew->has_room);
	pthread_mutex_unlock(&crew->lock);
	for (size_t i = 0; i < crew->worker_count; i++) {
		pthread_join(crew->workers[i].thread, NULL);
		workbench_free(&crew->workers[i].bench);
	}
	for (size_t i = 0; i < crew->task_count; i++) {
		pipeline_free(&crew->tasks[i].guess);
		cursor_free(&crew->tasks[i].cursor);
		batch_free(&crew->tasks[i].batch);
	}
	free(crew->workers);
	free(crew->tasks);
	free(crew);
}
