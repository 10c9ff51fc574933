/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/parting.h"

/* IDs rise as threads are created, whichever runs first. The unknown ones, -1, come last. */
static int compare_threads(const void *left, const void *right)
{
	const struct course_thread *a = *(struct course_thread *const *)left;
	const struct course_thread *b = *(struct course_thread *const *)right;

	return COMPARE((uint32_t)a->tid, (uint32_t)b->tid) ?: COMPARE(a->index, b->index);
}

static size_t pair_count(const struct parting *parting)
{
	return MIN(parting->threads[0].count, parting->threads[1].count);
}

int parting_find_chunks(struct parting *parting, struct cst_error **error)
{
	for (int run = 0; run < 2; run++) {
		array_for_each(thread, &parting->runs[run].threads)
			if (thread->position && !array_append(&parting->threads[run], thread))
				return error_no_memory(error);
		array_sort(&parting->threads[run], compare_threads);
	}
	for (size_t i = 0; i < pair_count(parting); i++) {
		struct course_thread *a = parting->threads[0].items[i],
				     *b = parting->threads[1].items[i];
		size_t shared = MIN(a->digests.count, b->digests.count), chunk = 0;

		while (chunk < shared && a->digests.items[chunk] == b->digests.items[chunk])
			chunk++;
		if (chunk == shared)
			continue;
		a->wanted_chunk = b->wanted_chunk = chunk + 1;
		parting->differing++;
	}
	return 0;
}

void parting_find_position(struct parting *parting)
{
	uint64_t earliest = UINT64_MAX;

	for (size_t i = 0; i < pair_count(parting); i++) {
		const struct course_thread *a = parting->threads[0].items[i],
					   *b = parting->threads[1].items[i];

		for (size_t at = 0; at < MIN(a->jumps.count, b->jumps.count); at++) {
			const struct course_jump *x = &a->jumps.items[at], *y = &b->jumps.items[at];
			uint64_t position = MIN(x->position, y->position);

			if (x->position == y->position && x->target == y->target)
				continue;
			if (x->order < earliest) {
				earliest = x->order;
				parting->runs[0].scene =
					(struct scene){ .thread = a->index, .position = position };
				parting->runs[1].scene =
					(struct scene){ .thread = b->index, .position = position };
			}
			break;
		}
	}
}

void parting_release(struct parting *parting)
{
	for (int run = 0; run < 2; run++) {
		course_release(&parting->runs[run]);
		array_free(&parting->threads[run]);
	}
	*parting = (struct parting){ 0 };
}
