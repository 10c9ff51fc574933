/* SPDX-License-Identifier: Apache-2.0 */
/* The moves that the inner loops make, each of which the graph has made before. */
#pragma once

#include <endian.h>

#include "decoder/flow/walk.h"

/* A record as two words, to be patched with one addition. */
typedef uint64_t words __attribute__((vector_size(16), may_alias));

union record_head {
	struct cst_record record;
	uint64_t word;
};

#define HEAD(...) (((union record_head){ .record = { __VA_ARGS__ } }).word)

static ALWAYS_INLINE void store(struct cst_record *out, words record)
{
	memcpy(out, &record, sizeof(record));
}

/* The flags are a record's second byte. */
#define TAKEN_IN_HEAD ((uint64_t)CST_RANGE_TAKEN << (BYTE_ORDER == LITTLE_ENDIAN ? 8 : 48))

/* @patch has the source, and what takes the node's offset to its address. */
static ALWAYS_INLINE words range_of(const struct node *node, words patch, uint64_t atom)
{
	static const words taken[] = { { 0, 0 }, { TAKEN_IN_HEAD, 0 } };

	return *(const words *)node + patch + taken[atom];
}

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

/* What the inner loops need in order to pass timestamps. */
struct timing {
	struct quiet_time quiet;
	struct merge_mark *mark; /* where the next goes; NULL if there are none */
	const struct cst_record *records;
};

/* A cycle count, or a timestamp at which the thread and its code stay as they are. */
static ALWAYS_INLINE bool is_plain_time(const struct timing *timing, const struct element *element)
{
	return LIKELY(element->kind == ELEMENT_TIMESTAMP)
		       ? !element->flags && quiet_time_holds(timing->quiet, element->value)
		       : element->kind == ELEMENT_CYCLES;
}

/* Writes such an element's record. The caller sets the time once it has passed the last. */
static ALWAYS_INLINE void store_time(struct timing *timing, const struct element *element,
				     struct cst_record *out, uint64_t source)
{
	if (element->kind != ELEMENT_TIMESTAMP)
		return store(out,
			     (words){ HEAD(.kind = CST_RECORD_CYCLES) | source, element->value });
	store(out, (words){ HEAD(.kind = CST_RECORD_TIMESTAMP) | source, element->value });
	if (timing->mark)
		*timing->mark++ = (struct merge_mark){ out + 1 - timing->records, element->value };
}
