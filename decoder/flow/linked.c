/* SPDX-License-Identifier: Apache-2.0 */
/* The inner loop. It decides nothing: whatever has no link yet goes back to steps.c. */
#include "decoder/flow/paths.h"

/* Shorter runs are the rule where timestamps are dense, and paths do not pay there. */
enum { FEWEST_PATH_ATOMS = 4 };

static ALWAYS_INLINE bool pop_target(struct return_stack *returns, struct finder *finder,
				     const struct node *from, struct target *next)
{
	struct target target;
	uint64_t entry;

	if (next->link != LINK_INDIRECT || !from || from->range.flags & CST_RANGE_CALL ||
	    !return_stack_peek(returns, false, &entry))
		return false;
	target = find_target(finder, entry & ~1ULL, entry & 1);
	if (target.link & LINK_IS_SLOW)
		return false;
	return_stack_pop(returns, false);
	*next = target;
	return true;
}

/* Brings the state up to date. @last and @jump are the latest node and address, if any. */
static void finish(struct walk *walk, const struct node *last, bool atom,
		   const struct element *jump, struct target next)
{
	if (last) {
		walk->state->pc = last->range.address + next.bias;
		walk_leave_node(walk, (const char *)last - (char *)walk->graph->nodes.items, atom);
	} else if (jump) {
		walk_set_pc(walk, PC_TRACED, jump->address, jump->isa);
		walk->link = next.link;
	}
}

static ALWAYS_INLINE const struct element *follow(struct walk *walk, const struct element *element,
						  const struct element *end, size_t batch_limit,
						  bool has_return_stack, enum flow_detail detail)
{
	const bool only_counts = detail == DETAIL_TOTALS;
	static const struct cached_mapping nowhere;
	struct finder finder = { walk->graph->index,
				 walk->graph->mappings.entries,
				 walk->graph->mappings.entry_mask,
				 walk->view,
				 address_mask(&walk->state->core),
				 &nowhere };
	const char *nodes = (const char *)walk->graph->nodes.items;
	const uint64_t source = HEAD(.source = walk->follower->source);
	struct return_stack *returns = &walk->follower->returns;
	struct batch *batch = walk->batch;
	struct cst_record *out = batch->records.items + batch->records.count;
	const struct cst_record *limit = batch->records.items + batch_limit;
	const struct element *jump = NULL, *stamp = NULL;
	const struct node *last = NULL;
	unsigned int done = walk->atoms_done, left = 0;
	uint64_t instructions = 0, atom = 0, atoms;
	struct target next = { walk->link,
			       walk_pc(walk) - graph_node(walk->graph, walk->link)->range.address };
	struct timing timing = { walk->follower->quiet,
				 walk->follower->marks_time && !only_counts
					 ? batch->marks.items + batch->marks.count
					 : NULL,
				 batch->records.items };

	if (done && out < limit)
		goto resume;
	for (; element < end && out < limit; element++) {
		if (element->kind != ELEMENT_FLOW) {
			if (UNLIKELY(next.link == LINK_NONE || !is_plain_time(&timing, element)))
				break;
			if (!only_counts)
				store_time(&timing, element, out++, source);
			if (element->kind == ELEMENT_TIMESTAMP)
				stamp = element;
			continue;
		}
		atoms = element->atoms;
		left = element->count;
		if (detail != DETAIL_RANGES && !has_return_stack &&
		    UNLIKELY(left >= FEWEST_PATH_ATOMS) && !(next.link & LINK_IS_SLOW)) {
			struct progress reached = { element,	  stamp, 0,	next,
						    instructions, out,	 timing };

			take_paths(walk, finder, &reached, end, limit);
			element = reached.element;
			stamp = reached.stamp;
			done = reached.atoms_done;
			next = reached.next;
			instructions = reached.instructions;
			out = reached.out;
			timing.mark = reached.timing.mark;
		resume:
			atoms = element->atoms >> done % MAX_ELEMENT_ATOMS;
			left = element->count - done;
			done = 0;
		}
		for (; left; left--, atoms >>= 1) {
			if (UNLIKELY(next.link & LINK_IS_SLOW) &&
			    !(has_return_stack && pop_target(returns, &finder, last, &next)))
				goto stop_within_element;
			last = node_at(nodes, next.link);
			atom = atoms & 1;
			next.link = next_link(nodes, next.link, atom);
			if (!only_counts)
				store(out++, range_of(last, (words){ source, next.bias }, atom));
			instructions += last->range.instruction_count;
			if (has_return_stack && UNLIKELY(atom & last->range.flags / CST_RANGE_CALL))
				return_stack_push(
					returns,
					node_return_entry(last, last->range.address + next.bias));
		}
		if (element->flags & ELEMENT_HAS_ADDRESS) {
			struct target target = find_target(&finder, element->address, element->isa);

			/* With branch broadcast, a direct branch's target comes too. */
			if (UNLIKELY(target.link & LINK_IS_SLOW) ||
			    (UNLIKELY(next.link != LINK_INDIRECT) &&
			     (next.link != target.link || next.bias != target.bias)))
				goto stop_within_element;
			next = target;
			jump = element;
			last = NULL;
		}
	}
	if (false) {
	stop_within_element:
		done = element->count - left;
	}
	walk->atoms_done = done;
	/* The last range may yet be taken back. And batches must fill, for a reader to show
	 * progress. */
	if (only_counts && last)
		store(out++, *(const words *)last);
	else if (only_counts && jump)
		store(out++, (words){ HEAD(.kind = CST_RECORD_CYCLES), 0 });
	if (walk->state->thread.is_hidden) {
		batch->has_hidden |= instructions != 0;
	} else {
		batch->records.count = out - batch->records.items;
		batch->totals.instructions += instructions;
		if (timing.mark)
			batch->marks.count = timing.mark - batch->marks.items;
	}
	if (stamp)
		(only_counts ? walk_mark_time : walk_set_time)(walk, stamp->value);
	finish(walk, last, atom, jump, next);
	return element;
}

const struct element *walk_links(struct walk *walk, const struct element *element,
				 const struct element *end, size_t batch_limit)
{
	const struct flow_state *state = walk->state;
	bool has_return_stack = walk->follower->rules.has_return_stack;
	enum flow_detail detail = walk->follower->detail;

	if (walk->link & LINK_IS_SLOW || state->is_in_gap || state->is_syncing ||
	    (state->is_context_due && !state->thread.is_hidden))
		return element;
	if (has_return_stack)
		return detail == DETAIL_TOTALS
			       ? follow(walk, element, end, batch_limit, true, DETAIL_TOTALS)
			       : follow(walk, element, end, batch_limit, true, DETAIL_RANGES);
	if (detail == DETAIL_RANGES || !graph_add_paths(walk->graph))
		return follow(walk, element, end, batch_limit, false, DETAIL_RANGES);
	return detail == DETAIL_TOTALS
		       ? follow(walk, element, end, batch_limit, false, DETAIL_TOTALS)
		       : follow(walk, element, end, batch_limit, false, DETAIL_PATHS);
}
