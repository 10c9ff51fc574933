/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The mappings of one process from a fork or exec to its next exec. A position in it is a count of
 * changes made.
 *
 * The recorder needs only the present mappings, and keeps them with mappings_remove(). The decoder
 * asks about any moment, in any order, and a copy for each moment would need memory in proportion
 * to n^2. So a segment tree lists the changes that touched each address, and a fork refers to its
 * parent. Memory stays near n log n, and a lookup near log^2 n, for any history.
 */
#pragma once

#include "common/format/history.h"

struct layout {
	const struct layout *parent; /* whose mappings it began with, or NULL */
	uint32_t parent_position;
	uint32_t depth; /* the count of its ancestors, which a lookup may have to ask in turn */
	uint64_t time_ns; /* when it began */
	ARRAY(const struct history_event *) changes; /* maps and unmaps, in order */

	ARRAY(uint64_t) edges; /* where any change starts or ends; a leaf lies between two */
	uint32_t *node_starts, *node_changes; /* for each node, the changes that cover it */
	/* The positions just after a change that alters an answer. Most only fill empty space. */
	ARRAY(uint32_t) generations;
};

/* What is known of one address. It holds for every address in [start, end). */
struct mapping_lookup {
	uint64_t address;
	uint8_t spaces;
	uint64_t start, end;
	const struct history_event *map; /* NULL while there is none */
	bool is_ambiguous;
};

/* Call it once every change is in. False when memory runs out. */
bool layout_index(struct layout *layout);
void layout_free(struct layout *layout);

/* The position after every change up to and including @time_ns. */
uint32_t layout_position(const struct layout *layout, uint64_t time_ns);
/* The first position with the same answers as @position, and the moment that ends them. */
uint32_t layout_generation(const struct layout *layout, uint32_t position, uint64_t *until);

/* Adds to @lookup each mapping of its address from position @first to @last. */
void layout_find(const struct layout *layout, uint32_t first, uint32_t last,
		 struct mapping_lookup *lookup);
/* Adds the first mapping that was made there after @position. */
void layout_find_next(const struct layout *layout, uint32_t position,
		      struct mapping_lookup *lookup);
