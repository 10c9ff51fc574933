/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/divergence.h"

/* IDs rise as threads are created, whichever runs first. The unknown ones, -1, come last. */
static int compare_threads(const void *left, const void *right)
{
	const struct digest_thread *a = *(struct digest_thread *const *)left;
	const struct digest_thread *b = *(struct digest_thread *const *)right;

	return COMPARE((uint32_t)a->tid, (uint32_t)b->tid) ?: COMPARE(a->index, b->index);
}

static size_t pair_count(const struct divergence *divergence)
{
	return MIN(divergence->threads[0].count, divergence->threads[1].count);
}

/* Pairs the threads, and says which chunks PASS_LIST is to list. */
static int find_chunks(struct divergence *divergence, struct cst_error **error)
{
	for (int run = 0; run < 2; run++) {
		array_for_each(thread, &divergence->runs[run].threads)
			if (thread->position && !array_append(&divergence->threads[run], thread))
				return error_no_memory(error);
		array_sort(&divergence->threads[run], compare_threads);
	}
	for (size_t i = 0; i < pair_count(divergence); i++) {
		struct digest_thread *a = divergence->threads[0].items[i],
				     *b = divergence->threads[1].items[i];
		size_t shared = MIN(a->digests.count, b->digests.count), chunk = 0;

		while (chunk < shared && a->digests.items[chunk] == b->digests.items[chunk])
			chunk++;
		if (chunk == shared)
			continue;
		a->wanted_chunk = b->wanted_chunk = chunk + 1;
		divergence->differing++;
	}
	return 0;
}

/* Says which place PASS_SITE is to describe. */
static void find_position(struct divergence *divergence)
{
	uint64_t earliest = UINT64_MAX;

	for (size_t i = 0; i < pair_count(divergence); i++) {
		const struct digest_thread *a = divergence->threads[0].items[i],
					   *b = divergence->threads[1].items[i];

		for (size_t at = 0; at < MIN(a->jumps.count, b->jumps.count); at++) {
			const struct digest_jump *x = &a->jumps.items[at], *y = &b->jumps.items[at];
			uint64_t position = MIN(x->position, y->position);

			if (x->position == y->position && x->target == y->target)
				continue;
			if (x->order < earliest) {
				earliest = x->order;
				divergence->runs[0].site =
					(struct divergence_site){ .thread = a->index,
								  .position = position };
				divergence->runs[1].site =
					(struct divergence_site){ .thread = b->index,
								  .position = position };
			}
			break;
		}
	}
}

static int read_run(struct divergence *divergence, int side, enum digest_pass pass,
		    struct cst_error **error)
{
	struct passes *passes = divergence->passes[side];
	struct flow_digest *run = &divergence->runs[side];
	const struct cst_decoder *decoder = passes->restart(passes, NULL, error);

	if (!decoder || flow_digest_start(run, pass, decoder, error) < 0 ||
	    passes->pump(passes, flow_digest_feed, run, error) < 0)
		return -1;
	return flow_digest_end(run, error);
}

static int read_both(struct divergence *divergence, enum digest_pass pass, struct cst_error **error)
{
	return read_run(divergence, 0, pass, error) ?: read_run(divergence, 1, pass, error);
}

int divergence_digest(struct divergence *divergence, int side, struct passes *passes,
		      struct cst_registry *registry, const struct digest_scope *scope,
		      struct cst_error **error)
{
	divergence->passes[side] = passes;
	divergence->runs[side].registry = registry;
	divergence->runs[side].scope = scope;
	return read_run(divergence, side, PASS_DIGEST, error);
}

int divergence_find(struct divergence *divergence, struct cst_error **error)
{
	if (find_chunks(divergence, error) < 0)
		return -1;
	if (!divergence->differing)
		return 0;
	if (read_both(divergence, PASS_LIST, error) < 0)
		return -1;
	find_position(divergence);
	return read_both(divergence, PASS_SITE, error);
}

void divergence_release(struct divergence *divergence)
{
	for (int run = 0; run < 2; run++) {
		flow_digest_release(&divergence->runs[run]);
		array_free(&divergence->threads[run]);
	}
	*divergence = (struct divergence){ 0 };
}
