/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/session/backlog.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/sysinfo.h>

/* It is behind with this many sinkfuls waiting, or with this share of the memory that was free. */
enum { SINKFULS = 4, SHARE_OF_MEMORY = 8, LEAST_LIMIT = 4 << 20 };

struct backlog {
	struct store *store;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	struct trace_batch *first, **last;
	ARRAY(const struct code_file *) files;
	size_t next_file;
	bool is_ending;
	cpu_set_t allowed_cpus;
	int usual_policy;

	uint64_t limit;
	_Atomic uint64_t size;
	_Atomic size_t jobs; /* that are not done yet */
	_Atomic enum spool_state room;
	_Atomic(struct trace_batch *) spare;
	int news; /* an eventfd */
	struct cst_error *failure;
};

void backlog_recycle(struct backlog *backlog, struct trace_batch *batch)
{
	if (batch->spool.size) {
		spool_reset(&batch->spool);
		batch->ends_in_loss = false;
		batch->next = NULL;
		batch = atomic_exchange(&backlog->spare, batch);
	}
	trace_batch_free(batch);
}

struct trace_batch *backlog_new_batch(struct backlog *backlog, struct cst_error **error)
{
	return atomic_exchange(&backlog->spare, NULL)
		       ?: trace_batch_new(backlog->store->plan, error);
}

static void write_batch(struct backlog *backlog, struct trace_batch *batch)
{
	uint64_t size = trace_batch_size(batch);

	if (!backlog->failure)
		store_add_batch(backlog->store, batch, &backlog->failure);
	backlog_recycle(backlog, batch);
	backlog->size -= size;
}

static void copy_file(struct backlog *backlog, const struct code_file *file)
{
	if (!backlog->failure)
		store_add_file(backlog->store, file, &backlog->failure);
	fcntl(file->fd, F_SETLEASE, F_UNLCK);
}

/* Files go first, as someone may be waiting to write over them. False at the end. */
static bool take_job(struct backlog *backlog, const struct code_file **file,
		     struct trace_batch **batch)
{
	pthread_mutex_lock(&backlog->lock);
	while (backlog->next_file == backlog->files.count && !backlog->first && !backlog->is_ending)
		pthread_cond_wait(&backlog->has_work, &backlog->lock);
	*file = backlog->next_file < backlog->files.count
			? backlog->files.items[backlog->next_file++]
			: NULL;
	*batch = *file ? NULL : backlog->first;
	if (*batch && !(backlog->first = (*batch)->next))
		backlog->last = &backlog->first;
	pthread_mutex_unlock(&backlog->lock);
	return *file || *batch;
}

static void *write_jobs(void *argument)
{
	struct backlog *backlog = argument;
	const struct code_file *file;
	struct trace_batch *batch;

	while (take_job(backlog, &file, &batch)) {
		if (file)
			copy_file(backlog, file);
		else
			write_batch(backlog, batch);
		backlog->jobs--;
		backlog->room = backlog->failure ? SPOOL_DISK_FULL : backlog->store->spool.state;
		if (batch || backlog->room != SPOOL_OPEN)
			eventfd_write(backlog->news, 1);
	}
	return NULL;
}

static uint64_t choose_limit(const struct plan *plan)
{
	struct sysinfo memory = { 0 };
	uint64_t limit = 0;

	sysinfo(&memory);
	array_for_each(sink, &plan->sinks)
		limit += SINKFULS * sink->size;
	return MAX(MIN(limit, (uint64_t)memory.freeram * memory.mem_unit / SHARE_OF_MEMORY),
		   LEAST_LIMIT);
}

/* The caller is real-time, and must not wait for the writer's turn on a CPU. */
static void make_lock(pthread_mutex_t *lock)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(lock, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

struct backlog *backlog_start(struct store *store, struct cst_error **error)
{
	cleanup_free struct backlog *backlog = calloc(1, sizeof(*backlog));
	cleanup_close int news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	int cause = errno;

	if (backlog && news >= 0) {
		*backlog = (struct backlog){ .store = store,
					     .has_work = PTHREAD_COND_INITIALIZER,
					     .last = &backlog->first,
					     .limit = choose_limit(store->plan),
					     .news = news };
		make_lock(&backlog->lock);
		sched_getaffinity(0, sizeof(backlog->allowed_cpus), &backlog->allowed_cpus);
		cause = pthread_create(&backlog->thread, NULL, write_jobs, backlog);
		if (cause == 0) {
			take_fd(&news);
			return TAKE(backlog);
		}
	}
	error_from_errno(error, cause, "cannot start the thread that writes the capture");
	return NULL;
}

static void wake_and_unlock(struct backlog *backlog)
{
	pthread_mutex_unlock(&backlog->lock);
	pthread_cond_signal(&backlog->has_work);
}

int backlog_finish(struct backlog *backlog, struct cst_error **error)
{
	int result;

	if (!backlog)
		return 0;
	backlog_keep_off(backlog, &(cpu_set_t){ 0 }, false);
	pthread_mutex_lock(&backlog->lock);
	backlog->is_ending = true;
	wake_and_unlock(backlog);
	pthread_join(backlog->thread, NULL);
	result = backlog->failure ? error_move(error, &backlog->failure) : 0;
	close(backlog->news);
	trace_batch_free(backlog->spare);
	array_free(&backlog->files);
	free(backlog);
	return result;
}

bool backlog_add_batch(struct backlog *backlog, struct trace_batch *batch)
{
	bool has_room = backlog_lag(backlog) < BACKLOG_FULL;

	if (!has_room)
		trace_batch_discard(batch);
	backlog->size += trace_batch_size(batch);
	backlog->jobs++;
	pthread_mutex_lock(&backlog->lock);
	*backlog->last = batch;
	backlog->last = &batch->next;
	wake_and_unlock(backlog);
	return has_room;
}

/*
 * A lease makes whoever opens the file for writing wait until the copy is made. The kernel tells us
 * of that with a signal, and SIGURG is one that does nothing.
 */
bool backlog_add_file(struct backlog *backlog, const struct code_file *file)
{
	bool has_memory;

	if (fcntl(file->fd, F_SETSIG, SIGURG) == 0)
		fcntl(file->fd, F_SETLEASE, F_RDLCK);
	pthread_mutex_lock(&backlog->lock);
	has_memory = array_append(&backlog->files, file);
	backlog->jobs += has_memory;
	wake_and_unlock(backlog);
	return has_memory;
}

int backlog_fd(const struct backlog *backlog)
{
	return backlog->news;
}

enum spool_state backlog_room(const struct backlog *backlog)
{
	return backlog->room;
}

enum backlog_lag backlog_lag(const struct backlog *backlog)
{
	uint64_t limits = backlog->size / backlog->limit;

	return MIN(limits, BACKLOG_FULL);
}

bool backlog_is_busy(const struct backlog *backlog)
{
	return backlog->jobs;
}

void backlog_await(struct backlog *backlog, uint64_t deadline)
{
	struct pollfd news = { .fd = backlog->news, .events = POLLIN };
	eventfd_t count;

	while (backlog_lag(backlog) > BACKLOG_ON_TIME && now_ns() < deadline) {
		struct timespec timeout = time_until(deadline);

		if (ppoll(&news, 1, &timeout, NULL) > 0)
			eventfd_read(backlog->news, &count);
	}
}

bool backlog_keep_off(struct backlog *backlog, const cpu_set_t *cpus, bool may_starve)
{
	cpu_set_t taken, left;
	bool has_own;

	CPU_AND(&taken, &backlog->allowed_cpus, cpus);
	CPU_XOR(&left, &backlog->allowed_cpus, &taken);
	has_own = CPU_COUNT(&left);
	backlog->usual_policy = may_starve && !has_own ? SCHED_IDLE : SCHED_OTHER;
	if (!has_own)
		left = backlog->allowed_cpus;
	pthread_setaffinity_np(backlog->thread, sizeof(left), &left);
	sched_setaffinity(0, sizeof(left), &left);
	backlog_demote(backlog);
	return has_own;
}

const pthread_t *backlog_thread(const struct backlog *backlog)
{
	return &backlog->thread;
}

void backlog_demote(struct backlog *backlog)
{
	pthread_setschedparam(backlog->thread, backlog->usual_policy, &(struct sched_param){ 0 });
}
