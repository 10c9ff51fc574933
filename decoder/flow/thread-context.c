/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/thread-context.h"

static bool lists(const int32_t *ids, size_t count, int32_t id)
{
	for (size_t i = 0; i < count; i++)
		if (ids[i] == id)
			return true;
	return false;
}

/* Once a thread has gone, its ID can be anybody's. */
static bool is_stranger(const struct fragment_context *fragment, const struct thread_view *view)
{
	return !view->is_known ||
	       (!view->is_alive && !process_table_has_kernel(fragment->processes));
}

static bool selects_thread(const struct fragment_context *fragment, int32_t tid,
			   const struct thread_view *view)
{
	const struct selection *selection = fragment->selection;

	if (selection->only_known_threads && tid != TID_UNKNOWN && is_stranger(fragment, view))
		return false;
	return (!selection->pids.count && !selection->tids.count) ||
	       lists(selection->pids.items, selection->pids.count,
		     view->pid < 0 ? tid : view->pid) ||
	       lists(selection->tids.items, selection->tids.count, tid);
}

static void select_time(const struct selection *selection, uint64_t time,
			struct thread_context *thread)
{
	if (time < selection->time_begin) {
		thread->is_hidden = true;
		thread->valid_until = MIN(thread->valid_until, selection->time_begin);
	} else if (time < selection->time_end) {
		thread->valid_until = MIN(thread->valid_until, selection->time_end);
	} else if (selection->time_end) {
		thread->is_hidden = true;
	}
}

/* Where the trace names no thread, the recorder may have noted who ran when. */
static void find_running(const struct fragment_context *fragment, struct window window,
			 struct thread_context *thread)
{
	uint64_t until;
	int32_t tid = process_table_running(
		fragment->processes, exec_marks_source(fragment->stream), window.begin, &until);

	if (until >= window.end)
		thread->tid = tid;
	thread->valid_until = until;
}

int thread_context_find(const struct fragment_context *fragment, int32_t tid, uint64_t time,
			enum time_quality quality, struct thread_context *thread,
			struct cst_error **error)
{
	struct window window = fragment->window;
	struct thread_view view;

	*thread = (struct thread_context){ .valid_until = UINT64_MAX, .pid = -1, .tid = tid };
	if (!fragment->processes)
		return 0;
	if (fragment->clock->is_known && quality != TIME_UNKNOWN && window.begin < window.end) {
		window.begin = MIN(MAX(time, window.begin), window.end - 1);
		if (quality == TIME_EXACT)
			window.end = window.begin;
	}
	if (tid == TID_UNKNOWN && fragment->clock->is_known)
		find_running(fragment, window, thread);
	if (process_table_view(fragment->processes, thread->tid, window, &view, error) < 0)
		return -1;
	if (fragment->clock->is_known && quality != TIME_EXACT)
		thread->valid_until = 0;
	else if (fragment->clock->is_known && view.valid_until < fragment->window.end)
		thread->valid_until = MIN(thread->valid_until, view.valid_until);
	thread->space = view.space;
	thread->name = view.name;
	thread->pid = view.pid;
	thread->execs = view.execs;
	thread->is_hidden = !selects_thread(fragment, thread->tid, &view);
	select_time(fragment->selection, time, thread);
	return 0;
}
