/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/paths.h"

/* What only a path that is new or cold needs, so that it can stay out of the registers. */
struct path_finder {
	struct walk *walk;
	struct finder finder;
	const char *nodes;
};

/* Writes the range of each atom. Gives where they lead, or LINK_NONE if a link needs thought. */
static ALWAYS_INLINE node_link list_ranges(const char *nodes, node_link link, uint32_t atoms,
					   words patch, struct cst_record *out,
					   int64_t *instructions, bool is_written)
{
	for (; atoms > 1; atoms >>= 1) {
		if (UNLIKELY(link & LINK_IS_SLOW))
			return LINK_NONE;
		if (is_written)
			store(out++, range_of(node_at(nodes, link), patch, atoms & 1));
		*instructions += node_at(nodes, link)->range.instruction_count;
		link = next_link(nodes, link, atoms & 1);
	}
	return link;
}

static words patch_for(const struct path_finder *paths, node_link link, uint64_t pc)
{
	return (words){ HEAD(.source = paths->walk->follower->source),
			(pc & paths->finder.address_mask) -
				node_at(paths->nodes, link)->range.address };
}

/* Follows the links for a path that is not in the cache. False if one of them needs thought. */
static ALWAYS_INLINE bool note(struct path_finder *paths, struct path *path, uint64_t pc,
			       uint64_t tag, struct cst_record *out, bool is_written)
{
	struct path found = { pc, tag, .to_isa = PATH_TO_UNKNOWN, LINK_NONE };
	int64_t instructions = 0, distance = 0;
	node_link end;

	if (path_tag_isa(tag) != PATH_TO_UNKNOWN)
		found.from_link = find_target(&paths->finder, pc, path_tag_isa(tag)).link;
	if (found.from_link & LINK_IS_SLOW)
		return false;
	end = list_ranges(paths->nodes, found.from_link, tag, patch_for(paths, found.from_link, pc),
			  out, &instructions, is_written);
	if (end != LINK_INDIRECT) {
		if (end & LINK_IS_SLOW)
			return false;
		distance = node_at(paths->nodes, end)->range.address -
			   node_at(paths->nodes, found.from_link)->range.address;
		found.to_isa = node_at(paths->nodes, end)->isa;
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
	list_ranges(paths->nodes, path->from_link, tag, patch_for(paths, path->from_link, pc), out,
		    &unused, true);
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
	progress->next = (struct target){ last->from_link,
					  patch_for(paths, last->from_link, last->from)[1] };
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
