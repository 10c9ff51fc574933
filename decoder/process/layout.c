/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/process/layout.h"

#include "common/format/mapping.h"
#include "common/util/cleanup.h"
#include "common/util/macros.h"
#include "common/util/sorted.h"

#define NO_CHANGE UINT32_MAX

static bool collect_edges(struct layout *layout)
{
	size_t kept = 0;

	array_for_each(change, &layout->changes)
		if (!array_append(&layout->edges, (*change)->address) ||
		    !array_append(&layout->edges, mapping_end(*change)))
			return false;
	array_sort(&layout->edges, compare_numbers);
	array_for_each(edge, &layout->edges)
		if (kept == 0 || *edge != layout->edges.items[kept - 1])
			layout->edges.items[kept++] = *edge;
	layout->edges.count = kept;
	return true;
}

/* Leaf n lies between edges n - 1 and n. */
static size_t leaf_of(const struct layout *layout, uint64_t address)
{
	return PARTITION_POINT(i, layout->edges.count, layout->edges.items[i] <= address);
}

static size_t leaf_count(const struct layout *layout)
{
	return layout->edges.count + 1;
}

/* Lists are counted on a first pass, and filled from their ends on a second. */
static void enter(struct layout *layout, size_t node, uint32_t change)
{
	if (layout->node_changes)
		layout->node_changes[--layout->node_starts[node]] = change;
	else
		layout->node_starts[node]++;
}

static void enter_changes(struct layout *layout)
{
	for (uint32_t change = layout->changes.count; change-- > 0;) {
		const struct history_event *event = layout->changes.items[change];
		size_t low = leaf_count(layout) + leaf_of(layout, event->address);
		size_t high = leaf_count(layout) + leaf_of(layout, mapping_end(event));

		for (; low < high; low /= 2, high /= 2) {
			if (low & 1)
				enter(layout, low++, change);
			if (high & 1)
				enter(layout, --high, change);
		}
	}
}

static bool build_tree(struct layout *layout)
{
	size_t nodes = 2 * leaf_count(layout);

	layout->node_starts = calloc(nodes + 1, sizeof(uint32_t));
	if (!layout->node_starts)
		return false;
	enter_changes(layout);
	for (size_t node = 1; node <= nodes; node++)
		if (__builtin_add_overflow(layout->node_starts[node], layout->node_starts[node - 1],
					   &layout->node_starts[node]))
			return false;
	layout->node_changes = calloc((size_t)layout->node_starts[nodes] + 1, sizeof(uint32_t));
	if (!layout->node_changes)
		return false;
	enter_changes(layout);
	return true;
}

/* Claims the free leaves in [leaf, end), skipping along @next_free. True if all were free. */
static bool claim(uint32_t *next_free, size_t leaf, size_t end)
{
	bool were_free = true;

	while (leaf < end) {
		size_t next = next_free[leaf];

		were_free &= next == 0;
		next_free[leaf] = MAX(next, end);
		leaf = next ?: leaf + 1;
	}
	return were_free;
}

static bool list_generations(struct layout *layout)
{
	cleanup_free uint32_t *next_free = calloc(leaf_count(layout), sizeof(uint32_t));

	for (uint32_t i = 0; next_free && i < layout->changes.count; i++) {
		const struct history_event *change = layout->changes.items[i];
		bool was_empty = claim(next_free, leaf_of(layout, change->address),
				       leaf_of(layout, mapping_end(change)));

		if ((!was_empty || layout->parent) && !array_append(&layout->generations, i + 1))
			return false;
	}
	return next_free;
}

bool layout_index(struct layout *layout)
{
	return !layout->changes.count ||
	       (collect_edges(layout) && build_tree(layout) && list_generations(layout));
}

void layout_free(struct layout *layout)
{
	array_free(&layout->changes);
	array_free(&layout->edges);
	array_free(&layout->generations);
	free(layout->node_starts);
	free(layout->node_changes);
}

uint32_t layout_position(const struct layout *layout, uint64_t time_ns)
{
	return PARTITION_POINT(i, layout->changes.count,
			       layout->changes.items[i]->time_ns <= time_ns);
}

uint32_t layout_generation(const struct layout *layout, uint32_t position, uint64_t *until)
{
	const uint32_t *starts = layout->generations.items;
	size_t begun = PARTITION_POINT(i, layout->generations.count, starts[i] <= position);

	*until = begun < layout->generations.count
			 ? layout->changes.items[starts[begun] - 1]->time_ns
			 : UINT64_MAX;
	return begun ? starts[begun - 1] : 0;
}

/* Narrows @lookup to the leaf of its address. Gives that node, or 0 if there is no tree. */
static size_t narrow(const struct layout *layout, struct mapping_lookup *lookup)
{
	size_t leaf = leaf_of(layout, lookup->address);

	if (leaf > 0)
		lookup->start = MAX(lookup->start, layout->edges.items[leaf - 1]);
	if (leaf < layout->edges.count)
		lookup->end = MIN(lookup->end, layout->edges.items[leaf]);
	return layout->changes.count ? leaf_count(layout) + leaf : 0;
}

/* The nearest change to a leaf that @spaces see: before @position, or else from it on. */
static uint32_t nearest(const struct layout *layout, size_t node, uint8_t spaces, uint32_t position,
			bool before)
{
	uint32_t best = NO_CHANGE;

	for (; node; node /= 2) {
		const uint32_t *list = layout->node_changes + layout->node_starts[node];
		size_t count = layout->node_starts[node + 1] - layout->node_starts[node];
		size_t at = PARTITION_POINT(i, count, list[i] < position) - before;

		for (; at < count; at = before ? at - 1 : at + 1) {
			if (!spaces_overlap(spaces, layout->changes.items[list[at]]->spaces))
				continue;
			if (best == NO_CHANGE || (list[at] > best) == before)
				best = list[at];
			break;
		}
	}
	return best;
}

static void offer(struct mapping_lookup *lookup, const struct history_event *change)
{
	const struct history_event *map = lookup->map;

	if (change->kind != HISTORY_MAP)
		return;
	if (!map)
		lookup->map = change;
	else if (!mappings_agree(map, change))
		lookup->is_ambiguous = true;
}

static void find_at(const struct layout *layout, uint32_t position, struct mapping_lookup *lookup)
{
	for (; layout; position = layout->parent_position, layout = layout->parent) {
		uint32_t change =
			nearest(layout, narrow(layout, lookup), lookup->spaces, position, true);

		if (change != NO_CHANGE) {
			offer(lookup, layout->changes.items[change]);
			return;
		}
	}
}

void layout_find(const struct layout *layout, uint32_t first, uint32_t last,
		 struct mapping_lookup *lookup)
{
	size_t node = narrow(layout, lookup);

	find_at(layout, first, lookup);
	while (first < last && !lookup->is_ambiguous) {
		first = nearest(layout, node, lookup->spaces, first, false);
		if (first < last)
			offer(lookup, layout->changes.items[first++]);
	}
}

void layout_find_next(const struct layout *layout, uint32_t position, struct mapping_lookup *lookup)
{
	size_t node = narrow(layout, lookup);

	while (!lookup->map) {
		position = nearest(layout, node, lookup->spaces, position, false);
		if (position == NO_CHANGE)
			return;
		offer(lookup, layout->changes.items[position++]);
	}
}
