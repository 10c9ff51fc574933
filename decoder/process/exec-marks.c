/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/process/exec-marks.h"

#include "common/util/sorted.h"

#define ANY_THREAD UINT64_MAX

struct exec_mark {
	uint64_t start;
	struct window window;
};

typedef ARRAY(struct exec_mark) mark_list;

bool exec_marks_add(struct exec_marks *marks, uint64_t stream, int32_t tid, uint64_t start,
		    struct window window)
{
	struct hash_entry *entry = hash_map_put(&marks->threads, stream, ANY_THREAD)
					   ? hash_map_put(&marks->threads, stream, (uint32_t)tid)
					   : NULL;
	mark_list *list;

	if (!entry || !(entry->pointer = entry->pointer ?: calloc(1, sizeof(*list))))
		return false;
	list = entry->pointer;
	if (list->count && list->items[list->count - 1].window.begin == window.begin)
		return true;
	return array_append(list, (struct exec_mark){ start, window });
}

void exec_marks_free(struct exec_marks *marks)
{
	hash_map_for_each(entry, &marks->threads) {
		mark_list *list = entry->pointer;

		if (list)
			array_free(list);
		free(list);
	}
	hash_map_free(&marks->threads);
}

bool exec_marks_cover(const struct exec_marks *marks, uint64_t stream)
{
	return hash_map_find(&marks->threads, stream, ANY_THREAD);
}

void exec_marks_narrow(const struct exec_marks *marks, uint64_t stream, int32_t tid, uint64_t start,
		       struct window *window)
{
	const struct hash_entry *entry = hash_map_find(&marks->threads, stream, (uint32_t)tid);
	const mark_list *list = entry ? entry->pointer : NULL;

	if (list && list->count)
		*window = list->items[PARTITION_POINT(i, list->count - 1,
						      list->items[i + 1].start <= start)]
				  .window;
}
