/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/paths.h"

/* What only a path that is new or cold needs, so that it can stay out of the registers. */
struct path_finder {
	struct walk *walk;
	struct finder finder;
	const char *nodes;
};

/* No link leaves its region, but a path belongs to one view, and so can. */
static NOINLINE struct target cross(struct path_finder *paths, const struct node *node, bool atom,
				    uint64_t bias)
{
	struct successor next = node_successor(paths->walk->graph, node, atom);

	if (!atom && node->end == END_SURE_BRANCH)
		return (struct target){ LINK_NONE, 0 };
	return find_target(&paths->finder, node->range.address + bias + next.distance, next.isa);
}

/* Writes the range of each atom. Gives where they lead, with LINK_NONE if a move needs thought. */
static ALWAYS_INLINE struct target list_ranges(struct path_finder *paths, struct target at,
					       uint32_t atoms, struct cst_record *out,
					       int64_t *instructions, bool is_written)
{
	const uint64_t source = HEAD(.source = paths->walk->follower->source);
	const char *nodes = paths->nodes;

	for (; atoms > 1; atoms >>= 1) {
		const struct node *node;

		if (UNLIKELY(at.link & LINK_IS_SLOW))
			return (struct target){ LINK_NONE, 0 };
		node = node_at(nodes, at.link);
		if (is_written)
			store(out++, range_of(node, (words){ source, at.bias }, atoms & 1));
		*instructions += node->range.instruction_count;
		at.link = next_link(nodes, at.link, atoms & 1);
		if (UNLIKELY(at.link == LINK_NONE))
			at = cross(paths, node, atoms & 1, at.bias);
	}
	return at;
}

static struct target start_of(const struct path_finder *paths, const struct path *path)
{
	return (struct target){ path->from_link,
				(path->from & paths->finder.address_mask) -
					node_at(paths->nodes, path->from_link)->range.address };
}

/* Follows the links for a path that is not in the cache. False if one of them needs thought. */
static ALWAYS_INLINE bool note(struct path_finder *paths, struct path *path, uint64_t pc,
			       uint64_t tag, struct cst_record *out, bool is_written)
{
	struct path found = { pc, tag, .to_isa = PATH_TO_UNKNOWN, LINK_NONE };
	int64_t instructions = 0, distance = 0;
	struct target end;

	if (path_tag_isa(tag) != PATH_TO_UNKNOWN)
		found.from_link = find_target(&paths->finder, pc, path_tag_isa(tag)).link;
	if (found.from_link & LINK_IS_SLOW)
		return false;
	end = list_ranges(paths, start_of(paths, &found), tag, out, &instructions, is_written);
	if (end.link != LINK_INDIRECT) {
		if (end.link & LINK_IS_SLOW)
			return false;
		distance = node_at(paths->nodes, end.link)->range.address + end.bias -
			   (pc & paths->finder.address_mask);
		found.to_isa = node_at(paths->nodes, end.link)->isa;
	}
	found.instructions = instructions;
	found.distance = distance;
	if (found.instructions != instructions || found.distance != distance)
		return false;
	*path = found;
	return true;
}

static NOINLINE bool note_path(struct path_finder *paths, struct path *path, uint64_t pc,
			       uint64_t tag)
{
	return note(paths, path, pc, tag, NULL, false);
}

/* A path comes as its ranges until it has run often enough to be worth a number. */
static NOINLINE bool list_path(struct path_finder *paths, struct path *path, uint64_t pc,
			       uint64_t tag, struct cst_record *out, unsigned int count)
{
	int64_t unused = 0;

	if (path->from != pc || path->tag != tag)
		return note(paths, path, pc, tag, out, true);
	/* The mapping that a crossing needs may have left its cache since. */
	if (list_ranges(paths, start_of(paths, path), tag, out, &unused, true).link == LINK_NONE)
		return false;
	if (++path->number == FIRST_PATH)
		path->number = path_table_add(&paths->walk->graph->blocks->paths, out, count);
	return true;
}

/* Where a timestamp follows each atom, the links are quicker. */
static ALWAYS_INLINE bool is_dense(const struct element *element, const struct element *end)
{
	return end - element > 2 && element[1].count < 2 && element[2].kind == ELEMENT_TIMESTAMP;
}

static ALWAYS_INLINE void take(struct path_finder *paths, struct progress *progress,
			       const struct element *end, const struct cst_record *limit,
			       bool only_counts)
{
	struct walk *walk = paths->walk;
	const struct node *first = node_at(paths->nodes, progress->next.link);
	const struct element *element = progress->element;
	const uint64_t source = HEAD(.source = walk->follower->source);
	struct path *cache = walk->graph->paths, *last = NULL;
	struct cst_record *out = progress->out;
	uint64_t pc = first->range.address + progress->next.bias, instructions = 0;
	uint32_t isa = first->isa, view = walk->view, last_left = 0;

	for (; element < end && (only_counts || out < limit); element++) {
		uint64_t atoms = element->atoms;

		if (UNLIKELY(element->kind != ELEMENT_FLOW)) {
			if (!is_plain_time(&progress->timing, element) || is_dense(element, end))
				break;
			if (!only_counts)
				store_time(&progress->timing, element, out++, source);
			if (element->kind == ELEMENT_TIMESTAMP)
				progress->stamp = element;
			continue;
		}
		for (unsigned int left = element->count, count; left; left -= count) {
			uint64_t tag = path_tag(view, isa, atoms, count = MIN(left, PATH_ATOMS));
			struct path *path = path_cache_slot(cache, pc, tag);
			struct cst_record *start = out;

			if (LIKELY(path->from == pc && path->tag == tag &&
				   (only_counts || path->number >= FIRST_PATH))) {
				if (!only_counts)
					store(out++,
					      (words){ source + HEAD(.kind = CST_RECORD_PATH) +
							       HEAD(.block = 1) * path->number,
						       pc & paths->finder.address_mask });
			} else if (only_counts ? note_path(paths, path, pc, tag)
					       : list_path(paths, path, pc, tag, out, count)) {
				out += only_counts ? 0 : count;
			} else {
				goto go_back;
			}
			progress->element = element;
			progress->out = start;
			last_left = left;
			last = path;
			instructions += path->instructions;
			pc += path->distance;
			isa = path->to_isa;
			atoms >>= PATH_ATOMS;
		}
		if (element->flags & ELEMENT_HAS_ADDRESS) {
			if (UNLIKELY(isa != PATH_TO_UNKNOWN))
				break;
			pc = element->address;
			isa = element->isa;
		}
	}
go_back:
	if (!last)
		return;
	progress->atoms_done = progress->element->count - last_left;
	progress->next = start_of(paths, last);
	progress->instructions += instructions - last->instructions;
}

void take_paths(struct walk *walk, struct finder finder, struct progress *progress,
		const struct element *end, const struct cst_record *limit)
{
	struct path_finder paths = { walk, finder, (const char *)walk->graph->nodes.items };
	const struct element *start = progress->element, *stamp = progress->stamp;
	struct timing *timing = &progress->timing;
	const struct merge_mark *first_mark = timing->mark;

	if (walk->follower->detail == DETAIL_TOTALS)
		take(&paths, progress, end, limit, true);
	else
		take(&paths, progress, end, limit, false);
	/* The links will meet again whatever came after the start of the last path. */
	while (timing->mark != first_mark &&
	       timing->records + timing->mark[-1].index > progress->out)
		timing->mark--;
	if (progress->stamp == stamp || progress->stamp < progress->element)
		return;
	progress->stamp = stamp;
	for (const struct element *at = progress->element; at > start && progress->stamp == stamp;)
		if ((--at)->kind == ELEMENT_TIMESTAMP)
			progress->stamp = at;
}
