/* SPDX-License-Identifier: Apache-2.0 */
/* The inner loop. It decides nothing: whatever has no link yet goes back to steps.c. */
#include "decoder/flow/paths.h"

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

static ALWAYS_INLINE void store_time(struct walk *walk, const struct element *element,
				     uint64_t time, struct cst_record *out, uint64_t source)
{
	if (element->kind == ELEMENT_CYCLES)
		return store(out,
			     (words){ HEAD(.kind = CST_RECORD_CYCLES) | source, element->value });
	store(out, (words){ HEAD(.kind = CST_RECORD_TIMESTAMP) | source, element->value });
	walk->batch->records.count = out + 1 - walk->batch->records.items;
	walk_set_time(walk, time);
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
						  bool has_return_stack, bool only_counts)
{
	const words taken[] = { { 0, 0 }, { HEAD(.flags = CST_RANGE_TAKEN), 0 } };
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
	uint64_t instructions = 0, atom = 0;
	struct target next = { walk->link,
			       walk_pc(walk) - graph_node(walk->graph, walk->link)->range.address };

	for (; element < end && out < limit; element++, done = 0) {
		uint64_t atoms;

		if (only_counts && !has_return_stack && !done && !(next.link & LINK_IS_SLOW)) {
			struct progress reached = take_paths(
				walk, finder,
				(struct progress){ element, stamp, 0, next, instructions }, end);

			element = reached.element;
			stamp = reached.stamp;
			done = reached.atoms_done;
			next = reached.next;
			instructions = reached.instructions;
		}
		atoms = element->atoms >> done % MAX_ELEMENT_ATOMS;

		if (UNLIKELY(element->kind != ELEMENT_FLOW)) {
			uint64_t time = 0;

			if (next.link == LINK_NONE || !is_plain_time(walk, element, &time))
				break;
			if (!only_counts)
				store_time(walk, element, time, out++, source);
			else if (element->kind == ELEMENT_TIMESTAMP)
				stamp = element;
			continue;
		}
		for (left = element->count - done; left; left--, atoms >>= 1) {
			words range;

			if (UNLIKELY(next.link & LINK_IS_SLOW) &&
			    !(has_return_stack && pop_target(returns, &finder, last, &next)))
				goto stop_within_element;
			last = node_at(nodes, next.link);
			atom = atoms & 1;
			next.link = next_link(nodes, next.link, atom);
			range = *(const words *)last + (words){ source, next.bias } + taken[atom];
			if (!only_counts)
				store(out++, range);
			instructions += last->range.instruction_count;
			if (has_return_stack && UNLIKELY(atom & last->range.flags / CST_RANGE_CALL))
				return_stack_push(returns, node_return_entry(last, range[1]));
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
	}
	if (stamp)
		walk_set_time(walk, trace_clock_time(walk->follower->fragment.clock, stamp->value));
	finish(walk, last, atom, jump, next);
	return element;
}

const struct element *walk_links(struct walk *walk, const struct element *element,
				 const struct element *end, size_t batch_limit)
{
	const struct flow_state *state = walk->state;
	bool has_return_stack = walk->follower->rules.has_return_stack;

	if (walk->link & LINK_IS_SLOW || state->is_in_gap || state->is_syncing ||
	    (state->is_context_due && !state->thread.is_hidden))
		return element;
	if (walk->follower->only_counts && graph_add_paths(walk->graph))
		return has_return_stack ? follow(walk, element, end, batch_limit, true, true)
					: follow(walk, element, end, batch_limit, false, true);
	return has_return_stack ? follow(walk, element, end, batch_limit, true, false)
				: follow(walk, element, end, batch_limit, false, false);
}
