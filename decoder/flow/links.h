/* SPDX-License-Identifier: Apache-2.0 */
/* The moves that the inner loops make, each of which the graph has made before. */
#pragma once

#include "decoder/flow/walk.h"

static ALWAYS_INLINE const struct node *node_at(const char *nodes, node_link link)
{
	return (const struct node *)(nodes + link);
}

/*
 * Each of these loads waits for the one before, and that chain sets the pace. So the rest of the
 * address is worked out beside it, and the compiler is kept from folding it back in.
 */
static ALWAYS_INLINE node_link next_link(const char *nodes, node_link link, uint64_t atom)
{
	const char *field = (const char *)&((const struct node *)nodes)->next[atom];

	__asm__("" : "+r"(field));
	return *(const node_link *)(field + link);
}

/* Copies of what an indirect branch needs, which no store of a record can change. */
struct finder {
	struct node_index index;
	struct cached_mapping *entries;
	uint32_t entry_mask, view;
	uint64_t address_mask;
	const struct cached_mapping *latest; /* most branches stay within it */
};

struct target {
	node_link link;
	uint64_t bias;
};

static ALWAYS_INLINE struct target find_target(struct finder *finder, uint64_t address, uint8_t isa)
{
	uint64_t masked = address & finder->address_mask;
	const struct cached_mapping *at = finder->latest;

	if (masked - at->start >= at->size) {
		at = mapping_cache_slot(finder->entries, finder->entry_mask, finder->view, masked);
		finder->latest = at;
		if (UNLIKELY(!at->size))
			return (struct target){ LINK_NONE, 0 };
	}
	return (struct target){ node_index_find(&finder->index, graph_key(at->region, isa),
						masked - at->bias),
				at->bias };
}

/* A cycle count, or a timestamp at which the thread and its code stay as they are. */
static ALWAYS_INLINE bool is_plain_time(const struct walk *walk, const struct element *element,
					uint64_t *time)
{
	const struct fragment_context *fragment = &walk->follower->fragment;

	if (element->kind == ELEMENT_CYCLES)
		return true;
	if (element->kind != ELEMENT_TIMESTAMP || element->flags || !fragment->processes ||
	    walk->state->thread.is_hidden)
		return false;
	*time = trace_clock_time(fragment->clock, element->value);
	return *time < walk->state->thread.valid_until;
}
