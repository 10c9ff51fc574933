/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/scene.h"

static bool lists(const int32_t *ids, size_t count, int32_t id)
{
	for (size_t i = 0; i < count; i++)
		if (ids[i] == id)
			return true;
	return false;
}

static bool selects_thread(const struct selection *selection, int32_t tid,
			   const struct thread_view *view)
{
	if (selection->only_known_threads && tid != TID_UNKNOWN && !view->is_known)
		return false;
	return (!selection->pids.count && !selection->tids.count) ||
	       lists(selection->pids.items, selection->pids.count,
		     view->pid < 0 ? tid : view->pid) ||
	       lists(selection->tids.items, selection->tids.count, tid);
}

static void select_time(const struct selection *selection, uint64_t time, struct scene *scene)
{
	if (time < selection->time_begin) {
		scene->is_hidden = true;
		scene->valid_until = MIN(scene->valid_until, selection->time_begin);
	} else if (time < selection->time_end) {
		scene->valid_until = MIN(scene->valid_until, selection->time_end);
	} else if (selection->time_end) {
		scene->is_hidden = true;
	}
}

int scene_find(const struct surroundings *around, int32_t tid, uint64_t time,
	       enum time_quality quality, struct scene *scene, struct cst_error **error)
{
	struct window window = around->window;
	struct thread_view view;

	*scene = (struct scene){ .valid_until = UINT64_MAX, .pid = -1, .tid = tid };
	if (!around->processes)
		return 0;
	if (around->clock->is_known && quality != TIME_UNKNOWN && window.begin < window.end) {
		window.begin = MIN(MAX(time, window.begin), window.end - 1);
		if (quality == TIME_EXACT)
			window.end = window.begin;
	}
	if (process_table_view(around->processes, tid, window, &view, error) < 0)
		return -1;
	if (around->clock->is_known && quality != TIME_EXACT)
		scene->valid_until = 0;
	else if (around->clock->is_known && view.valid_until < around->window.end)
		scene->valid_until = view.valid_until;
	scene->space = view.space;
	scene->name = view.name;
	scene->pid = view.pid;
	scene->execs = view.execs;
	scene->is_hidden = !selects_thread(around->selection, tid, &view);
	select_time(around->selection, time, scene);
	return 0;
}
