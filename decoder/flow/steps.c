/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/walk.h"

/* The return address of an M-profile exception that follows another with no return between. */
#define TAIL_CHAIN_ADDRESS 0xfffffffeU

const char unmapped_detail[] = "no code is mapped here";

static void lose_path(struct walk *walk, const char *detail)
{
	if (walk->state->is_in_gap)
		walk_abandon_pc(walk);
	else
		emit_gap(walk,
			 (struct cst_gap){ .reason = CST_GAP_UNKNOWN_PATH, .detail = detail });
}

static void gap_at(struct walk *walk, const struct node *node, enum cst_gap_reason reason,
		   const char *detail)
{
	emit_gap(walk, (struct cst_gap){ reason, true, walk_pc(walk),
					 graph_region(walk->graph, node)->image, detail });
}

static void mismatch_at(struct walk *walk, const struct node *node, const char *detail)
{
	gap_at(walk, node, CST_GAP_IMAGE_MISMATCH, detail);
}

static const struct node *find_node(struct walk *walk)
{
	const struct flow_state *state = walk->state;

	if (walk->link == LINK_NONE)
		walk->link = graph_find(walk->graph, walk->view, walk_pc(walk), state->isa,
					&walk->error);
	return walk->link == LINK_NONE ? NULL : graph_node(walk->graph, walk->link);
}

static const char *why_no_code(const struct walk *walk, const struct node *node)
{
	const struct region *region = graph_region(walk->graph, node);

	if (node->isa == CST_ISA_OTHER)
		return "an instruction set that is not decoded";
	if (region->image && strcmp(cst_image_path(region->image), CST_CHANGED_IMAGE) == 0)
		return "the code was changing, and its bytes at this moment are not known";
	if (region->image)
		return cst_image_file(region->image) ? "the image does not hold this address"
						     : "the image is missing";
	if (region->is_ambiguous)
		return "different code was mapped here, and nothing says which ran";
	if (BIT(walk_pc(walk), 63) && address_space_has_live_kernel(walk->state->thread.space))
		return "the kernel made this code as it ran, and it was gone before it could be "
		       "saved";
	return unmapped_detail;
}

/* The node at the pc, if it holds instructions. Otherwise there is a gap. */
static const struct node *code_at_pc(struct walk *walk, uint64_t walked)
{
	const struct node *node;

	if (walk->follower->rules.needs_context && !walk->state->has_context) {
		lose_path(walk, "instructions ran before the first context");
		return NULL;
	}
	node = find_node(walk);
	if (!node)
		return NULL;
	if (node->end == END_NO_CODE)
		gap_at(walk, node, CST_GAP_NO_IMAGE, why_no_code(walk, node));
	else if (node->end == END_UNDEFINED)
		mismatch_at(walk, node, "an undefined instruction raised no exception");
	else if (walked > MAX_WALK_INSTRUCTIONS)
		mismatch_at(walk, node, "a million instructions with no branch");
	else
		return node;
	return NULL;
}

void walk_leave_node(struct walk *walk, node_link from, bool atom)
{
	const struct node *node = graph_node(walk->graph, from);
	uint8_t flags = atom ? node->range.flags : 0;
	struct successor next;

	walk->state->pc_status = PC_FOLLOWED;
	if (!atom && node->end == END_SURE_BRANCH) {
		retract_range(walk);
		mismatch_at(walk, node, "an unconditional branch was not taken");
		return;
	}
	if (flags & CST_RANGE_INDIRECT) {
		walk_set_pc(walk, flags & CST_RANGE_CALL ? PC_AFTER_CALL : PC_AFTER_JUMP, 0, 0);
		return;
	}
	next = node_successor(walk->graph, node, atom);
	walk_set_pc(walk, PC_FOLLOWED,
		    (walk->state->pc + next.distance) & address_mask(&walk->state->core), next.isa);
	walk->link = graph_link(walk->graph, from, atom, next.distance, next.isa, &walk->error);
}

/* Runs the whole node at the pc. One with no waypoint takes no atom, and is given false. */
static void run_node(struct walk *walk, const struct node *node, bool atom)
{
	struct cst_record range = node->range;

	range.flags |= atom;
	range.address = walk_pc(walk);
	emit_record(walk, range);
	if (walk->follower->rules.has_return_stack && atom && range.flags & CST_RANGE_CALL)
		return_stack_push(&walk->follower->returns, node_return_entry(node, range.address));
	walk_leave_node(walk, walk->link, atom);
}

/* Runs the start of the node at the pc. */
static void run_part(struct walk *walk, const struct node *node, const struct cst_block *part)
{
	int32_t block = block_table_add(walk->graph->blocks, part, &walk->error);

	if (block >= 0)
		emit_record(walk, (struct cst_record){ .block = block,
						       .instruction_count = part->instruction_count,
						       .address = walk_pc(walk) });
	walk_set_pc(walk, PC_FOLLOWED, walk_pc(walk) + part->size, node->isa);
}

static struct cst_block cut_node(const struct walk *walk, const struct node *node,
				 unsigned int count, unsigned int size)
{
	return block_cut(block_table_get(walk->graph->blocks, node->range.block), count, size);
}

/* Flow goes on with no address after an indirect branch: that was a return. */
static void take_return(struct walk *walk)
{
	struct return_stack *returns = &walk->follower->returns;
	bool was_call = walk->state->pc_status == PC_AFTER_CALL;
	uint64_t entry;

	if ((!was_call && walk->state->pc_status != PC_AFTER_JUMP) ||
	    !walk->follower->rules.has_return_stack ||
	    !return_stack_peek(returns, was_call, &entry))
		return;
	return_stack_pop(returns, was_call);
	returns->stale_top = MIN(returns->stale_top, returns->top - was_call);
	walk_set_pc(walk, PC_FOLLOWED, entry & ~1ULL, entry & 1);
}

static bool start_moving(struct walk *walk)
{
	take_return(walk);
	if (walk->state->pc_status == PC_INTERRUPTED)
		walk->state->pc_status = PC_TRACED;
	if (walk_knows_pc(walk))
		return true;
	lose_path(walk, walk->state->pc_status == PC_UNKNOWN
				? "instructions ran before an address was traced"
				: "the target of an indirect branch was not traced");
	return false;
}

void walk_atom(struct walk *walk, bool atom)
{
	const struct node *node;
	uint64_t walked = 0;

	if (!start_moving(walk))
		return;
	while ((node = code_at_pc(walk, walked)) && node->end == END_OPEN) {
		walked += node->range.instruction_count;
		run_node(walk, node, false);
	}
	if (node)
		run_node(walk, node, atom);
}

void walk_address(struct walk *walk, const struct element *element)
{
	struct flow_state *state = walk->state;
	struct return_stack *returns = &walk->follower->returns;

	if (state->is_syncing)
		returns->floor = MAX(returns->floor, returns->stale_top);
	state->is_syncing = false;
	if (walk_knows_pc(walk) && !walk_is_at(walk, element->address)) {
		const struct node *node = state->pc_status == PC_FOLLOWED ? find_node(walk) : NULL;

		if (node)
			mismatch_at(walk, node,
				    "the trace gives an address that the code cannot reach");
		walk_abandon_pc(walk);
	}
	walk_set_pc(walk, PC_TRACED, element->address, element->isa);
}

/*
 * Runs every node that lies wholly before @address, and returns the one that holds it. @part is
 * what comes before @address in that one. Waypoints on the way fail their condition.
 */
static const struct node *run_to(struct walk *walk, uint64_t address, bool is_exception,
				 struct cst_block *part)
{
	for (uint64_t walked = 0; walk_knows_pc(walk);) {
		const struct node *node;
		uint64_t distance;

		if (is_exception && walk_is_at(walk, address))
			return NULL;
		node = code_at_pc(walk, walked);
		if (!node)
			return NULL;
		distance = (address & address_mask(&walk->state->core)) - walk_pc(walk);
		if (distance < node->size) {
			*part = cut_node(walk, node, UINT8_MAX, distance);
			/* That is how the M profile leaves a long instruction half done. */
			if (part->size == distance || (is_exception && node->isa == CST_ISA_T32))
				return node;
			mismatch_at(walk, node, "the trace gives an address inside an instruction");
		} else if (distance > INT64_MAX && walk->state->pc_status == PC_TRACED) {
			/* The code has no part in this contradiction. */
			lose_path(walk, "flow went backwards with no branch");
		} else if (distance > INT64_MAX || node->end == END_SURE_BRANCH ||
			   (is_exception && node->end != END_OPEN)) {
			mismatch_at(walk, node,
				    "the trace gives an address that the code cannot reach");
		} else {
			walked += node->range.instruction_count;
			run_node(walk, node, false);
		}
	}
	return NULL;
}

void walk_exception(struct walk *walk, const struct element *element)
{
	struct cst_event event = { .exception = { .number = element->number,
						  .is_call = element->flags & ELEMENT_IS_CALL,
						  .name = element->text } };
	bool has_address = element->flags & ELEMENT_HAS_ADDRESS;
	const struct flow_state *state = walk->state;
	const struct node *node;
	struct cst_block part;

	if (has_address && element->flags & ELEMENT_AT_TARGET)
		walk_address(walk, element);
	take_return(walk);
	if (has_address && state->pc_status > PC_INTERRUPTED &&
	    !(walk->follower->rules.is_m_profile &&
	      (uint32_t)element->address == TAIL_CHAIN_ADDRESS) &&
	    start_moving(walk) && (node = run_to(walk, element->address, true, &part)))
		run_part(walk, node, &part);
	event.exception.has_return_address = has_address || walk_knows_pc(walk);
	event.exception.return_address =
		(has_address ? element->address : state->pc) & address_mask(&state->core);
	if (has_address)
		walk_set_pc(walk, PC_INTERRUPTED, element->address, element->isa);
	else
		walk_set_pc(walk, PC_UNKNOWN, 0, 0);
	emit_event(walk, CST_RECORD_EXCEPTION, &event);
}

void walk_to_source(struct walk *walk, const struct element *element)
{
	bool is_taken = element->kind == ELEMENT_SOURCE_ADDRESS;
	const struct node *node;
	struct cst_block part;

	/* Whatever came before it, that one instruction ran. */
	if (!start_moving(walk))
		walk_set_pc(walk, PC_TRACED, element->address, element->isa);
	node = run_to(walk, element->address, false, &part);
	if (!node)
		return;
	if (part.instruction_count + 1 == node->range.instruction_count && node->end != END_OPEN) {
		run_node(walk, node, is_taken);
	} else if (is_taken) {
		mismatch_at(walk, node, "a branch was taken where the code has none");
	} else {
		part = cut_node(walk, node, part.instruction_count + 1, UINT16_MAX);
		run_part(walk, node, &part);
	}
}

/* Counted instructions are known if no branch but the last could have chosen among them. */
static void run_counted(struct walk *walk, const struct element *q)
{
	const struct node *node;
	uint64_t walked = 0;

	while (walked < q->number && (node = code_at_pc(walk, walked))) {
		uint64_t left = q->number - walked;
		struct cst_block part = cut_node(walk, node, MIN(left, UINT8_MAX), UINT16_MAX);
		bool is_whole = part.size == node->size, is_end = part.instruction_count == left;
		bool has_branch = is_whole && node->range.flags & CST_RANGE_BRANCH;
		bool has_address = q->flags & ELEMENT_HAS_ADDRESS;
		bool jumps = has_address && q->address != walk_pc(walk) + part.size;

		if (is_end ? jumps && !has_branch : has_branch) {
			lose_path(walk,
				  "the trace counts instructions and leaves out their branches");
			return;
		}
		walked += part.instruction_count;
		if (is_whole)
			run_node(walk, node,
				 has_branch &&
					 (jumps || !has_address || node->end == END_SURE_BRANCH));
		else
			run_part(walk, node, &part);
	}
}

void walk_q(struct walk *walk, const struct element *element)
{
	if (!(element->flags & ELEMENT_HAS_COUNT))
		lose_path(walk, "the trace leaves out some instructions");
	else if (start_moving(walk))
		run_counted(walk, element);
	walk_abandon_pc(walk);
	if (element->flags & ELEMENT_HAS_ADDRESS)
		walk_address(walk, element);
}
