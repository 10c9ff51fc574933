/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/paths.h"

/* Follows the links for a path that is not in the cache. False if one of them needs thought. */
static NOINLINE bool note_path(const char *nodes, struct path *path, node_link link, uint64_t from,
			       uint64_t tag)
{
	struct path found = { from, tag, .to_isa = PATH_TO_UNKNOWN, link, link };
	int64_t instructions = 0, distance = 0;

	for (uint32_t atoms = tag; atoms > 1; atoms >>= 1) {
		if (found.to_link & LINK_IS_SLOW)
			return false;
		instructions += node_at(nodes, found.to_link)->range.instruction_count;
		found.to_link = next_link(nodes, found.to_link, atoms & 1);
	}
	if (found.to_link != LINK_INDIRECT) {
		if (found.to_link & LINK_IS_SLOW)
			return false;
		distance = node_at(nodes, found.to_link)->range.address -
			   node_at(nodes, link)->range.address;
		found.to_isa = node_at(nodes, found.to_link)->isa;
	}
	found.instructions = instructions;
	found.distance = distance;
	if (found.instructions != instructions || found.distance != distance)
		return false;
	*path = found;
	return true;
}

/* The node at @pc, where @path has led either by itself or through an address in the trace. */
static node_link link_after(struct finder *finder, const struct path *path, uint64_t pc,
			    uint32_t isa)
{
	return path->to_link != LINK_INDIRECT || isa == PATH_TO_UNKNOWN
		       ? path->to_link
		       : find_target(finder, pc, isa).link;
}

struct progress take_paths(const struct walk *walk, struct finder finder, struct progress start,
			   const struct element *end)
{
	const char *nodes = (const char *)walk->graph->nodes.items;
	const struct node *first = node_at(nodes, start.next.link);
	const struct element *element = start.element, *stamp = start.stamp;
	struct path *paths = walk->graph->paths, *last = NULL;
	uint64_t pc = first->range.address + start.next.bias, instructions = 0, time;
	uint32_t isa = first->isa, view = walk->view, last_left = 0;

	for (; element < end; element++) {
		uint64_t atoms = element->atoms;

		if (UNLIKELY(element->kind != ELEMENT_FLOW)) {
			if (!is_plain_time(walk, element, &time))
				break;
			stamp = element->kind == ELEMENT_TIMESTAMP ? element : stamp;
			continue;
		}
		for (unsigned int left = element->count, count; left; left -= count) {
			uint64_t tag = path_tag(view, isa, atoms, count = MIN(left, PATH_ATOMS));
			struct path *path = path_cache_slot(paths, pc, tag);

			if (UNLIKELY(path->from != pc || path->tag != tag) &&
			    !note_path(nodes, path,
				       last ? link_after(&finder, last, pc, isa) : start.next.link,
				       pc, tag))
				goto go_back;
			start.element = element;
			start.stamp = stamp;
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
	if (last) {
		start.atoms_done = start.element->count - last_left;
		start.next =
			(struct target){ last->from_link,
					 (last->from & finder.address_mask) -
						 node_at(nodes, last->from_link)->range.address };
		start.instructions += instructions - last->instructions;
	}
	return start;
}
