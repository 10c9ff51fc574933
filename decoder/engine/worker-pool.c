/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/engine/worker-pool.h"

#include <signal.h>

enum {
	FIRST_STRETCH = 32 << 10,
	MAX_STRETCH = 1 << 20,
	FIRST_WARM_UP = 2 * PIECE_SIZE, /* a usual sync period is 4 KB */
	MAX_WARM_UP = 2 << 20,
	MAX_TRUST = 32,
	WRONG_GUESS_COST = 4,
	/* Stretches aim at a number of records, so that memory is bounded whatever the trace. */
	MOST_TASK_RECORDS = 1 << 17,
	LEAST_TASK_RECORDS = 1 << 13,
	RECORDS_FOR_EACH_JOB = 1 << 20,
};

enum outcome { TASK_RUNNING, TASK_DONE, TASK_NO_SYNC, TASK_FAILED, TASK_UNTRIED };

struct task {
	struct task *next;
	struct source_decoder *source;
	struct trace_position begin, end;
	uint64_t stretch, warm_up;
	enum outcome outcome;
	bool is_guess, may_guess;
	struct pipeline guess;
	struct cursor cursor;
	struct batch batch;
};

struct worker {
	struct worker_pool *pool;
	pthread_t thread;
	struct worker_scratch scratch;
};

struct worker_pool {
	pthread_mutex_t lock;
	pthread_cond_t has_room, has_result;
	struct source_decoder *const *sources;
	size_t source_count, task_records;
	struct task *tasks, *idle;
	size_t task_count;
	struct worker *workers;
	size_t worker_count;
	bool is_stopping;
};

static struct trace_position claim_stretch(struct source_decoder *source)
{
	struct readahead *readahead = &source->readahead;

	readahead->unclaimed = fragment_list_advance(
		&source->fragments, readahead->unclaimed,
		MAX(readahead->stretch, 4 * readahead->warm_up), readahead->warm_up <= MAX_WARM_UP);
	return readahead->unclaimed;
}

static bool is_needed_sooner(const struct source_decoder *a, const struct source_decoder *b)
{
	if (a->fragments.order != MERGE_BY_TIME)
		return a->readahead.unclaimed.fragment < b->readahead.unclaimed.fragment;
	return a->readahead.count != b->readahead.count ? a->readahead.count < b->readahead.count
							: a->readahead.key < b->readahead.key;
}

static struct source_decoder *neediest_source(const struct worker_pool *pool)
{
	struct source_decoder *best = NULL;

	for (size_t i = 0; i < pool->source_count; i++) {
		struct source_decoder *source = pool->sources[i];

		if (position_is_before(source->readahead.unclaimed,
				       fragment_list_end(&source->fragments)) &&
		    (!best || is_needed_sooner(source, best)))
			best = source;
	}
	return best;
}

static struct task *claim_task(struct worker_pool *pool)
{
	struct task *task = pool->idle;
	struct source_decoder *source = task ? neediest_source(pool) : NULL;

	if (!source)
		return NULL;
	pool->idle = TAKE(task->next);
	task->source = source;
	task->begin = source->readahead.unclaimed;
	task->end = claim_stretch(source);
	task->warm_up = source->readahead.warm_up;
	task->stretch = MAX(source->readahead.stretch, 4 * task->warm_up);
	task->may_guess = source->readahead.trust > 0;
	task->outcome = TASK_RUNNING;
	*(source->readahead.count++ ? &source->readahead.last->next : &source->readahead.first) =
		task;
	source->readahead.last = task;
	return task;
}

/* After a failure the reader decodes the stretch itself, and so meets the error in its place. */
static enum outcome run_task(const struct worker_pool *pool, struct task *task,
			     struct worker_scratch *scratch)
{
	const struct fragment_list *fragments = &task->source->fragments;

	batch_clear(&task->batch);
	cursor_seek(&task->cursor, fragments, task->begin);
	task->is_guess = !fragment_list_starts_fragment(fragments, task->begin);
	if (task->is_guess && !task->may_guess)
		return TASK_UNTRIED;
	if (task->is_guess) {
		int found = cursor_guess(&task->cursor, fragments, task->begin, task->warm_up,
					 scratch, &task->batch, NULL);

		if (found == 0)
			return TASK_NO_SYNC;
		if (found < 0 || !pipeline_copy(&task->guess, &task->cursor.pipeline))
			return TASK_FAILED;
	}
	if (cursor_run(&task->cursor, task->end, scratch, &task->batch,
		       2 * pool->task_records - 1024, NULL) < 0)
		return TASK_FAILED;
	return TASK_DONE;
}

/* With the lock held. False if there is nothing to do. */
static bool do_one_task(struct worker_pool *pool, struct worker_scratch *scratch)
{
	struct task *task = claim_task(pool);
	enum outcome outcome;

	if (!task)
		return false;
	pthread_mutex_unlock(&pool->lock);
	outcome = run_task(pool, task, scratch);
	pthread_mutex_lock(&pool->lock);
	task->outcome = outcome;
	pthread_cond_signal(&pool->has_result);
	return true;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct worker_pool *pool = worker->pool;

	pthread_mutex_lock(&pool->lock);
	while (!pool->is_stopping)
		if (!do_one_task(pool, &worker->scratch))
			pthread_cond_wait(&pool->has_room, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

#define SWAP(a, b)                                                                                 \
	do {                                                                                       \
		__typeof__(a) held_;                                                               \
		memcpy(&held_, &(a), sizeof(a));                                                   \
		memcpy(&(a), &(b), sizeof(a));                                                     \
		memcpy(&(b), &held_, sizeof(a));                                                   \
	} while (0)

static void take_result(const struct worker_pool *pool, struct source_decoder *source,
			struct task *task)
{
	struct readahead *readahead = &source->readahead;
	uint64_t stretch;

	/* Guesses are tried again after a while, since the trace may have changed its nature. */
	if (task->outcome == TASK_UNTRIED) {
		readahead->trust++;
		return;
	}
	if (task->outcome == TASK_NO_SYNC) {
		readahead->warm_up = MAX(readahead->warm_up, 2 * task->warm_up);
		return;
	}
	if (task->outcome == TASK_FAILED ||
	    (task->is_guess && !pipeline_equal(&task->guess, &source->cursor.pipeline))) {
		readahead->trust -= WRONG_GUESS_COST;
		return;
	}
	readahead->trust = MIN(readahead->trust + task->is_guess, MAX_TRUST);
	stretch = task->stretch * pool->task_records / (task->batch.records.count + 1);
	readahead->stretch = MIN(stretch, MIN(2 * task->stretch, (uint64_t)MAX_STRETCH));
	if (task->batch.marks.count)
		readahead->key = task->batch.marks.items[task->batch.marks.count - 1].key;
	SWAP(source->cursor, task->cursor);
	SWAP(source->batch, task->batch);
}

void worker_pool_next_stretch(struct worker_pool *pool, struct source_decoder *source,
			      struct worker_scratch *scratch)
{
	struct task *task;

	pthread_mutex_lock(&pool->lock);
	source->readahead.key = source->key;
	task = source->readahead.first;
	if (task) {
		while (task->outcome == TASK_RUNNING)
			if (!do_one_task(pool, scratch))
				pthread_cond_wait(&pool->has_result, &pool->lock);
		source->stretch_end = task->end;
		take_result(pool, source, task);
		source->readahead.first = task->next;
		source->readahead.count--;
		task->next = pool->idle;
		pool->idle = task;
		pthread_cond_signal(&pool->has_room);
	} else {
		source->stretch_end = claim_stretch(source);
	}
	pthread_mutex_unlock(&pool->lock);
}

/* The program's signal handlers are to run on its own threads. */
static int start_workers(struct worker_pool *pool, size_t count, struct block_table *blocks,
			 struct cst_error **error)
{
	sigset_t all, old;
	int result = 0;

	sigfillset(&all);
	sigdelset(&all, SIGBUS);
	sigdelset(&all, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	for (; pool->worker_count < count; pool->worker_count++) {
		struct worker *worker = &pool->workers[pool->worker_count];

		worker->pool = pool;
		result = graph_init(&worker->scratch.graph, blocks, error);
		/* With fewer threads the records are the same. */
		if (result < 0 || pthread_create(&worker->thread, NULL, work, worker) != 0) {
			worker_scratch_free(&worker->scratch);
			break;
		}
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return result;
}

static void plan_tasks(struct worker_pool *pool, unsigned int jobs)
{
	size_t share =
		(size_t)jobs * RECORDS_FOR_EACH_JOB / (pool->task_count + pool->source_count);

	pool->task_records = MIN(MAX(share, (size_t)LEAST_TASK_RECORDS), (size_t)MOST_TASK_RECORDS);
	for (size_t i = 0; i < pool->task_count; i++) {
		pool->tasks[i].next = pool->idle;
		pool->idle = &pool->tasks[i];
	}
	for (size_t i = 0; i < pool->source_count; i++)
		pool->sources[i]->readahead =
			(struct readahead){ .unclaimed = pool->sources[i]->stretch_end,
					    .stretch = FIRST_STRETCH,
					    .warm_up = FIRST_WARM_UP,
					    .trust = MAX_TRUST };
}

struct worker_pool *worker_pool_new(struct source_decoder *const *sources, size_t source_count,
				    unsigned int jobs, struct block_table *blocks,
				    struct cst_error **error)
{
	size_t task_count =
		2 * jobs + (sources[0]->fragments.order == MERGE_BY_TIME ? source_count : 0);
	struct worker_pool *pool = malloc(sizeof(*pool));

	if (!pool) {
		error_no_memory(error);
		return NULL;
	}
	*pool = (struct worker_pool){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
				      PTHREAD_COND_INITIALIZER, .sources = sources,
				      .source_count = source_count };
	pool->workers = calloc(jobs, sizeof(*pool->workers));
	pool->tasks = calloc(task_count, sizeof(*pool->tasks));
	if (pool->workers && pool->tasks) {
		pool->task_count = task_count;
		plan_tasks(pool, jobs);
		if (start_workers(pool, jobs - 1, blocks, error) == 0)
			return pool;
	}
	error_no_memory(error);
	worker_pool_free(pool);
	return NULL;
}

void worker_pool_free(struct worker_pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->is_stopping = true;
	pthread_cond_broadcast(&pool->has_room);
	pthread_mutex_unlock(&pool->lock);
	for (size_t i = 0; i < pool->worker_count; i++) {
		pthread_join(pool->workers[i].thread, NULL);
		worker_scratch_free(&pool->workers[i].scratch);
	}
	for (size_t i = 0; i < pool->task_count; i++) {
		pipeline_free(&pool->tasks[i].guess);
		cursor_free(&pool->tasks[i].cursor);
		batch_free(&pool->tasks[i].batch);
	}
	free(pool->workers);
	free(pool->tasks);
	free(pool);
}
