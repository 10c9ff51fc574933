/* SPDX-License-Identifier: Apache-2.0 */
/* The inner loop. It decides nothing: whatever has no link yet goes back to steps.c. */
#include "decoder/flow/walk.h"

/* A record as two words, to be patched with one operation. */
union record_words {
	struct cst_record record;
	struct {
		uint64_t head, value;
	};
};

#define HEAD(...) (((union record_words){ .record = { __VA_ARGS__ } }).head)

static ALWAYS_INLINE void store(struct cst_record *out, uint64_t head, uint64_t value)
{
	memcpy(out, &head, sizeof(head));
	out->value = value;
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

static ALWAYS_INLINE node_link pop_target(struct return_stack *returns,
					  const struct node_index *targets, uint32_t key,
					  const struct node *from)
{
	node_link link;
	uint64_t entry;

	if (!from || from->range.flags & CST_RANGE_CALL ||
	    !return_stack_peek(returns, false, &entry))
		return LINK_NONE;
	link = node_index_find(targets, key + (entry & 1), entry & ~1ULL);
	if (!(link & LINK_IS_SLOW))
		return_stack_pop(returns, false);
	return link;
}

/* Brings the state up to date. @last and @jump are the latest node and address, if any. */
static void finish(struct walk *walk, const struct node *last, bool atom,
		   const struct element *jump, node_link link)
{
	if (last) {
		walk_leave_node(walk, (const char *)last - (char *)walk->graph->nodes.items, atom);
	} else if (jump) {
		walk_set_pc(walk, PC_TRACED, jump->address, jump->isa);
		walk->link = link;
	}
}

static ALWAYS_INLINE const struct element *follow(struct walk *walk, const struct element *element,
						  const struct element *end, size_t batch_limit,
						  bool has_return_stack)
{
	const struct node_index targets = walk->graph->targets;
	const char *nodes = (const char *)walk->graph->nodes.items;
	const uint64_t source = HEAD(.source = walk->follower->source);
	const uint32_t key = graph_key(walk->view, 0);
	struct return_stack *returns = &walk->follower->returns;
	struct batch *batch = walk->batch;
	struct cst_record *out = batch->records.items + batch->records.count;
	const struct cst_record *limit = batch->records.items + batch_limit;
	const struct element *jump = NULL;
	const struct node *last = NULL;
	unsigned int done = walk->atoms_done, left = 0;
	uint64_t instructions = 0, atom = 0;
	node_link link = walk->link;

	for (; element < end && out < limit; element++, done = 0) {
		uint64_t atoms = element->atoms >> done % MAX_ELEMENT_ATOMS;

		if (UNLIKELY(element->kind != ELEMENT_FLOW)) {
			if (element->kind != ELEMENT_CYCLES || link == LINK_NONE)
				break;
			store(out++, HEAD(.kind = CST_RECORD_CYCLES) | source, element->value);
			continue;
		}
		for (left = element->count - done; left; left--, atoms >>= 1) {
			if (UNLIKELY(link & LINK_IS_SLOW) &&
			    (!has_return_stack || link != LINK_INDIRECT ||
			     (link = pop_target(returns, &targets, key, last)) & LINK_IS_SLOW))
				goto stop_within_element;
			last = (const struct node *)(nodes + link);
			atom = atoms & 1;
			link = next_link(nodes, link, atom);
			store(out++,
			      ((const union record_words *)last)->head | source |
				      atom * HEAD(.flags = CST_RANGE_TAKEN),
			      last->range.address);
			instructions += last->range.instruction_count;
			if (has_return_stack)
				return_stack_push_if(returns,
						     atom & last->range.flags / CST_RANGE_CALL,
						     node_return_entry(last));
		}
		if (element->flags & ELEMENT_HAS_ADDRESS) {
			node_link target =
				node_index_find(&targets, key + element->isa, element->address);

			/* With branch broadcast, a direct branch's target comes too. */
			if (UNLIKELY(target & LINK_IS_SLOW) ||
			    (UNLIKELY(link != LINK_INDIRECT) && link != target))
				goto stop_within_element;
			link = target;
			jump = element;
			last = NULL;
		}
	}
	if (false) {
	stop_within_element:
		done = element->count - left;
	}
	walk->atoms_done = done;
	if (walk->state->scene.is_hidden) {
		batch->has_hidden |= instructions != 0;
	} else {
		batch->records.count = out - batch->records.items;
		batch->totals.instructions += instructions;
	}
	finish(walk, last, atom, jump, link);
	return element;
}

const struct element *walk_links(struct walk *walk, const struct element *element,
				 const struct element *end, size_t batch_limit)
{
	const struct flow_state *state = walk->state;

	if (walk->link & LINK_IS_SLOW || state->is_in_gap || state->is_syncing ||
	    (state->is_context_due && !state->scene.is_hidden))
		return element;
	if (walk->follower->rules.has_return_stack)
		return follow(walk, element, end, batch_limit, true);
	return follow(walk, element, end, batch_limit, false);
}
