/* SPDX-License-Identifier: Apache-2.0 */
#include <sched.h>
#include <sys/epoll.h>

#include "daemon/code/code-watch-private.h"
#include "daemon/hw/clock.h"
#include "daemon/process/procfs.h"

/* Longer than the session remembers a dead process. */
#define DEAD_LIFETIME (120 * SECOND)
#define SHORTEST_INTERVAL (250 * MICROSECOND)

/* How hard writable code is looked at. */
struct diligence {
	uint64_t longest_interval;
	unsigned int rest_per_look; /* times as long as the look took */
	size_t max_log_bytes; /* of one program */
	size_t max_dead;
};

static struct diligence diligence_of(const struct code_watch *watch)
{
	if (watch->options.runs_for_ever)
		return (struct diligence){ 250 * MILLISECOND, 50, 16 << 20, 256 };
	return (struct diligence){ 8 * MILLISECOND, 4, 512 << 20, SIZE_MAX };
}

pid_t watch_living_thread(pid_t pid)
{
	pid_list tids = { 0 };
	pid_t living = procfs_is_ending(pid) ? 0 : pid;

	if (!living)
		procfs_list_threads(pid, &tids, NULL);
	array_for_each(tid, &tids)
		if (!living && !procfs_is_ending(*tid))
			living = *tid;
	array_free(&tids);
	return living;
}

struct watched_program *watch_add_program(struct code_watch *watch, pid_t pid, pid_t tid)
{
	cleanup_free struct watched_program *program = calloc(1, sizeof(*program));
	struct hash_entry *entry;

	if (!program || !array_reserve(&watch->programs, 1) ||
	    !(entry = hash_map_put(&watch->running, pid, 0)))
		return NULL;
	*program = (struct watched_program){ .pid = pid,
					     .space = code_space_open(pid, tid),
					     .files = runtime_files_open(tid),
					     .next_look = NEVER };
	watch->programs.items[watch->programs.count++] = program;
	return entry->pointer = TAKE(program);
}

static void program_free(struct watched_program *program)
{
	code_space_close(&program->space);
	code_pages_free(&program->space.pages);
	runtime_files_close(&program->files);
	array_free(&program->moves);
	free(program);
}

void watch_end_program(struct code_watch *watch, struct watched_program *program, uint64_t time_ns)
{
	code_space_end(&program->space, time_ns);
	runtime_files_end(&program->files);
	hash_map_remove(&watch->running, program->pid, 0);
	program->end = time_ns;
	program->next_look = NEVER;
	if (watch->options.runs_for_ever)
		sentries_wake_timer(watch->sentries);
}

void watch_schedule(struct code_watch *watch, struct watched_program *program)
{
	if (program->space.pages.log.count >
	    diligence_of(watch).max_log_bytes +
		    program->space.pages.by_address.count * 2 * program->space.pages.page_size)
		code_space_forget_past(&program->space);
	if (program->next_look != NEVER || !code_space_is_writable(&program->space))
		return;
	program->interval = SHORTEST_INTERVAL;
	program->next_look = now_ns() + program->interval;
	sentries_wake_timer(watch->sentries);
}

static void look_again(struct code_watch *watch, struct watched_program *program)
{
	const struct diligence diligence = diligence_of(watch);
	size_t changes = program->space.pages.changes;
	uint64_t start = now_ns(), end;

	/* If the report of its exit was lost, nothing else would let its memory go. */
	if (program->interval == diligence.longest_interval && !watch_living_thread(program->pid))
		return watch_end_program(watch, program, start);
	code_space_look(&program->space, NEVER);
	end = now_ns();
	program->interval = changes != program->space.pages.changes
				    ? SHORTEST_INTERVAL
				    : MIN(2 * program->interval, diligence.longest_interval);
	program->next_look =
		code_space_is_writable(&program->space)
			? end + MAX(program->interval, (end - start) * diligence.rest_per_look)
			: NEVER;
	watch_schedule(watch, program);
}

static uint64_t forget_dead(struct code_watch *watch)
{
	size_t dead = watch->programs.count - watch->running.count, kept = 0;
	uint64_t now = now_ns(), next = NEVER;

	array_for_each(program, &watch->programs) {
		uint64_t expiry = (*program)->end ? (*program)->end + DEAD_LIFETIME : NEVER;

		if ((*program)->end && (dead > diligence_of(watch).max_dead || expiry <= now)) {
			program_free(*program);
			dead--;
			continue;
		}
		watch->programs.items[kept++] = *program;
		next = MIN(next, expiry);
	}
	watch->programs.count = kept;
	return next;
}

static uint64_t take_turn(void *context)
{
	struct code_watch *watch = context;
	uint64_t next = NEVER;

	watch_take_reports(watch);
	array_for_each(program, &watch->programs) {
		if ((*program)->next_look <= now_ns())
			look_again(watch, *program);
		next = MIN(next, (*program)->next_look);
	}
	if (watch->options.runs_for_ever) {
		uint64_t expiry = forget_dead(watch);

		next = MIN(next, expiry);
	}
	return next;
}

/* Reports on every process survive an exec that changes a thread's rights. */
static int attach(struct code_watch *watch, struct cst_error **error)
{
	const struct code_watch_options *options = &watch->options;
	pid_list tids = { 0 };

	if (!options->pid || perf_may_watch_cpu(sched_getcpu())) {
		if (code_reports_attach(&watch->reports, EVERY_THREAD, error) < 0)
			return -1;
		if (options->spares_system_calls)
			code_reports_attach_probes(&watch->reports);
		else
			code_reports_attach_tracepoints(
				&watch->reports, options->is_command ? options->pid : EVERY_THREAD);
		return 0;
	}
	procfs_list_threads(options->pid, &tids, NULL);
	array_for_each(tid, &tids)
		code_reports_attach(&watch->reports, *tid,
				    watch->reports.events.rings.count ? NULL : error);
	array_free(&tids);
	return watch->reports.events.rings.count ? 0 : -1;
}

static void read_running(struct code_watch *watch)
{
	pid_list pids = { 0 };

	if (watch->options.pid && !watch->options.is_command)
		(void)array_append(&pids, watch->options.pid);
	else if (!watch->options.pid)
		procfs_list_processes(&pids, NULL);
	array_for_each(pid, &pids) {
		sentries_lock(watch->sentries);
		watch_read_process(watch, *pid);
		sentries_unlock(watch->sentries);
	}
	array_free(&pids);
}

DEFINE_CLEANUP(struct code_watch *, code_watch_free)

struct code_watch *code_watch_start(const struct code_watch_options *options,
				    struct cst_error **error)
{
	CLEANUP(code_watch_free) struct code_watch *watch = calloc(1, sizeof(*watch));
	struct sentry_duties duties = { watch_take_reports, take_turn, watch,
					!options->runs_for_ever };

	if (!watch)
		return (void)error_no_memory(error), NULL;
	watch->options = *options;
	watch->reports.events.epoll = epoll_create1(EPOLL_CLOEXEC);
	if (options->pid && !hash_map_put(&watch->family, options->pid, 0))
		return (void)error_no_memory(error), NULL;
	if (attach(watch, error) < 0 ||
	    sentries_start(&watch->sentries, &watch->reports.events, duties, error) < 0)
		return NULL;
	read_running(watch);
	return TAKE(watch);
}

void code_watch_free(struct code_watch *watch)
{
	if (!watch)
		return;
	sentries_stop(watch->sentries);
	array_for_each(program, &watch->programs)
		program_free(*program);
	array_free(&watch->programs);
	code_reports_free(&watch->reports);
	close_at_exit(&watch->reports.events.epoll);
	hash_map_free(&watch->family);
	hash_map_free(&watch->running);
	free(watch);
}

int code_watch_visit(struct code_watch *watch,
		     int (*visit)(void *context, const struct watched_program *program,
				  struct cst_error **error),
		     void *context, struct cst_error **error)
{
	int result = 0;

	sentries_lock(watch->sentries);
	watch_take_reports(watch);
	array_for_each(program, &watch->programs) {
		code_space_look(&(*program)->space, NEVER);
		runtime_files_find_map(&(*program)->files);
	}
	array_for_each(program, &watch->programs)
		result = result ?: visit(context, *program, error);
	sentries_unlock(watch->sentries);
	return result;
}
