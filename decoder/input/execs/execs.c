/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/execs/execs.h"

#include "common/util/sorted.h"
#include "decoder/input/execs/exec-match.h"

/* Execs are looked at once for each fragment that they fall in. Past this, clashes stay gaps. */
enum { MAX_CHECKS = 1 << 22 };

typedef ARRAY(struct exec) exec_list;

static bool list_execs(const history_log *history, exec_list *execs)
{
	struct hash_map latest = { 0 };
	size_t count = 0;
	bool has_memory;

	for (size_t i = 0; i < history->count; i++)
		count += history->items[i].kind == HISTORY_EXEC;
	has_memory = array_reserve(execs, count);
	for (size_t i = 0; count && has_memory && i < history->count; i++) {
		const struct history_event *event = &history->items[i];
		struct hash_entry *entry = hash_map_put(&latest, (uint32_t)event->pid, 0);
		struct exec *exec = entry ? entry->pointer : NULL;

		has_memory = entry;
		if (entry && event->kind == HISTORY_EXEC) {
			execs->items[execs->count] =
				(struct exec){ .event = event, .previous = exec };
			entry->pointer = &execs->items[execs->count++];
		} else if (exec && event->kind == HISTORY_FORK && event->tid == event->pid) {
			entry->pointer = NULL;
		} else if (exec && event->kind == HISTORY_MAP && !exec->maps[1] &&
			   (!exec->maps[0] || exec->maps[0]->image != event->image)) {
			exec->maps[exec->maps[0] != NULL] = event;
		}
	}
	hash_map_free(&latest);
	return has_memory;
}

static int clashes(const struct cst_capture *capture, const struct exec *exec, struct window window,
		   struct cst_error **error)
{
	struct thread_view view;

	if (exec->never_clashes)
		return 0;
	if (process_table_view(capture->processes, exec->event->pid, window, &view, error) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(exec->maps) && exec->maps[i]; i++)
		if (address_space_is_ambiguous(view.space, exec->maps[i]->address))
			return 1;
	return 0;
}

/* Most execs are settled once here, and not again for each fragment. */
static int rule_out(const struct cst_capture *capture, struct exec *exec, struct cst_error **error)
{
	struct thread_view view;
	int clash = clashes(capture, exec, WINDOW_ALWAYS, error);

	if (clash < 0 || process_table_view(capture->processes, exec->event->pid, WINDOW_ALWAYS,
					    &view, error) < 0)
		return -1;
	/* With no pid, two processes had that ID and neither was looked at. */
	exec->never_clashes = !clash && view.pid >= 0;
	return 0;
}

static int compare_places(const void *left, const void *right)
{
	const struct user_entry *a = left, *b = right;

	return COMPARE(a->tid, b->tid) ?: COMPARE(a->source, b->source) ?: COMPARE(a->start, b->start);
}

static int compare_times(const void *left, const void *right)
{
	const struct user_entry *a = left, *b = right;

	return COMPARE(a->timestamp, b->timestamp) ?: compare_places(a, b);
}

/* A thread that ran on several CPUs can be followed only by its timestamps. */
static bool order_user_entries(struct user_entry *user_entries, size_t count)
{
	if (user_entries[0].source == user_entries[count - 1].source)
		return true;
	for (size_t i = 0; i < count; i++)
		if (!user_entries[i].timestamp)
			return false;
	qsort(user_entries, count, sizeof(*user_entries), compare_times);
	return true;
}

static int mark_fragment(struct cst_capture *capture, const struct fragment *fragment,
			 const struct hash_map *last_execs, struct cst_error **error)
{
	struct user_entries user_entries = { .lacks_start = fragment->wrapped,
					     .has_holes =
						     capture->filters.count || capture->sampled };
	int result = 0;

	array_for_each(source, &capture->buffers.items[fragment->buffer].sources)
		result = result
				 ?: user_entries_read(&user_entries, capture, fragment, *source,
						      last_execs, error);
	array_sort(&user_entries.list, compare_places);
	for (size_t at = 0; !result && !user_entries.is_unusable && at < user_entries.list.count;) {
		struct user_entry *first = &user_entries.list.items[at];
		size_t count = PARTITION_POINT(i, user_entries.list.count - at,
					       first[i].tid == first->tid);
		struct exec_match match = { capture, fragment, &user_entries, first, count };
		const struct exec *last =
			hash_map_find(last_execs, (uint32_t)first->tid, 0)->pointer;

		if (order_user_entries(first, count) && !exec_match_mark(&match, last))
			result = error_no_memory(error);
		at += count;
	}
	array_free(&user_entries.list);
	return result;
}

/* Notes the last exec of each process whose programs clash within @window. */
static int find_clashes(const struct cst_capture *capture, const exec_list *execs,
			struct window window, struct hash_map *last_execs, size_t *checks,
			struct cst_error **error)
{
	size_t at =
		PARTITION_POINT(i, execs->count, execs->items[i].event->time_ns <= window.begin);

	for (; at < execs->count && execs->items[at].event->time_ns < window.end; at++, ++*checks) {
		struct exec *exec = &execs->items[at];
		uint32_t pid = exec->event->pid;
		int clash = hash_map_find(last_execs, pid, 0)
				    ? 1
				    : clashes(capture, exec, window, error);
		struct hash_entry *entry = clash > 0 ? hash_map_put(last_execs, pid, 0) : NULL;

		if (entry)
			entry->pointer = exec;
		else if (clash)
			return error_no_memory(error);
	}
	return 0;
}

int capture_mark_execs(struct cst_capture *capture, struct cst_error **error)
{
	exec_list execs = { 0 };
	size_t checks = 0;
	int result;

	if (capture->clock.is_known)
		return 0;
	result = list_execs(&capture->history, &execs) ? 0 : error_no_memory(error);
	array_for_each(exec, &execs)
		result = result ?: rule_out(capture, exec, error);
	array_for_each(fragment, &capture->fragments) {
		struct hash_map last_execs = { 0 };

		if (result || checks > MAX_CHECKS)
			break;
		result = find_clashes(capture, &execs, fragment->window, &last_execs, &checks,
				      error);
		if (!result && last_execs.count)
			result = mark_fragment(capture, fragment, &last_execs, error);
		hash_map_free(&last_execs);
	}
	array_free(&execs);
	return result;
}
