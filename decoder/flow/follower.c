/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/follower.h"

#include "decoder/flow/walk.h"

void follower_restart(struct follower *follower)
{
	memset(&follower->state, 0, sizeof(follower->state));
	follower->state.core.level = CST_LEVEL_UNKNOWN;
	follower->state.core.security = CST_NON_SECURE;
	follower->state.is_context_due = true;
	return_stack_clear(&follower->returns);
	follower->bookmark.graph = NULL;
	follower->quiet.count = 0;
}

bool follower_equal(struct follower *a, struct follower *b)
{
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the padding starts zeroed. */
	return memcmp(&a->state, &b->state, sizeof(a->state)) == 0 &&
	       return_stack_equal(&a->returns, &b->returns) &&
	       (!a->state.is_syncing ||
		a->returns.top - a->returns.stale_top == b->returns.top - b->returns.stale_top);
}

/* One atom or the address, since the links may serve for the rest. True once it is all done. */
static bool step_flow(struct walk *walk, const struct element *element)
{
	if (walk->atoms_done < element->count) {
		walk_atom(walk, BIT(element->atoms, walk->atoms_done++));
		if (walk->state->pc_status != PC_UNKNOWN)
			return false;
	}
	if (element->flags & ELEMENT_HAS_ADDRESS)
		walk_address(walk, element);
	walk->atoms_done = 0;
	return true;
}

static void emit_value(struct walk *walk, enum cst_record_kind kind, uint64_t value)
{
	emit_record(walk, (struct cst_record){ .kind = kind, .value = value });
}

/* The unit empties its return stack here, though a return just before can still need it. */
static void take_sync(struct walk *walk)
{
	walk->state->is_syncing = true;
	walk->follower->returns.stale_top = walk->follower->returns.top;
	walk->batch->totals.syncs++;
}

static void step_other(struct walk *walk, const struct element *element)
{
	switch (element->kind) {
	case ELEMENT_SYNC:
		take_sync(walk);
		break;
	case ELEMENT_EXCEPTION:
		walk_exception(walk, element);
		break;
	case ELEMENT_EXCEPTION_RETURN:
		/* The M profile returns with an ordinary branch, to an address that is no code. */
		if (walk->follower->rules.is_m_profile)
			walk_set_pc(walk, PC_UNKNOWN, 0, 0);
		emit_value(walk, CST_RECORD_EXCEPTION_RETURN, 0);
		break;
	case ELEMENT_RUN_THROUGH:
	case ELEMENT_SOURCE_ADDRESS:
		walk_to_source(walk, element);
		break;
	case ELEMENT_Q:
		walk_q(walk, element);
		break;
	case ELEMENT_GAP:
		emit_gap(walk,
			 (struct cst_gap){ .reason = element->number, .detail = element->text });
		break;
	case ELEMENT_DISCARD:
		walk_abandon_pc(walk);
		break;
	case ELEMENT_TIMESTAMP:
		walk_timestamp(walk, element);
		break;
	case ELEMENT_CYCLES:
		emit_value(walk, CST_RECORD_CYCLES, element->value);
		break;
	case ELEMENT_EVENT:
		emit_value(walk, CST_RECORD_EVENT, element->value);
		break;
	case ELEMENT_TRANSACTION:
		if (element->value == CST_TRANSACTION_FAIL)
			walk_abandon_pc(walk);
		emit_value(walk, CST_RECORD_TRANSACTION, element->value);
		break;
	case ELEMENT_TIMESTAMP_MARKER:
		emit_value(walk, CST_RECORD_TIMESTAMP_MARKER, 0);
		break;
	case ELEMENT_INSTRUMENTATION:
		emit_event(walk, CST_RECORD_INSTRUMENTATION,
			   &(struct cst_event){
				   .instrumentation = { element->value, element->number } });
		break;
	case ELEMENT_SOFTWARE:
		emit_event(walk, CST_RECORD_SOFTWARE,
			   &(struct cst_event){ .software = element->software });
		break;
	case ELEMENT_CANCEL:
	case ELEMENT_MISPREDICT:
		emit_gap(walk,
			 (struct cst_gap){ .reason = CST_GAP_BAD_PACKET,
					   .detail = "it takes back trace that was certain" });
		break;
	default:
		break;
	}
}

static void keep_graph_bounded(struct walk *walk)
{
	if (!graph_is_full(walk->graph))
		return;
	graph_clear(walk->graph);
	walk->view = -1;
	walk_choose_view(walk);
}

/* Returns the next element, or NULL to wait for more. */
static const struct element *step(struct walk *walk, const struct element *element,
				  const struct follow_request *request)
{
	const struct element *end = request->elements + request->count;

	if (element->kind == ELEMENT_FLOW)
		return element + step_flow(walk, element);
	if (element->kind == ELEMENT_TRACE_ON)
		return walk_trace_on(walk, element, end, request->is_last) ? element + 1 : NULL;
	if (element->kind == ELEMENT_CONTEXT)
		return walk_context(walk, element, end, request->is_last) ? element + 1 : NULL;
	step_other(walk, element);
	return element + 1;
}

static bool has_work(const struct walk *walk, const struct element *element,
		     const struct follow_request *request)
{
	return !walk->error && element < request->elements + request->count &&
	       (walk->atoms_done || walk->batch->records.count < request->batch_limit);
}

static void resume(struct walk *walk)
{
	const struct bookmark *bookmark = &walk->follower->bookmark;

	if (bookmark->graph == walk->graph && bookmark->epoch == walk->graph->epoch) {
		walk->view = bookmark->view;
		walk->link = bookmark->link;
	} else if (walk->state->has_thread) {
		walk_choose_view(walk);
	} else {
		walk_update_thread(walk);
	}
}

ssize_t follower_run(struct follower *follower, struct graph *graph,
		     const struct follow_request *request, struct batch *batch,
		     struct cst_error **error)
{
	struct walk walk = { follower, &follower->state, graph, batch, NULL, -1, LINK_NONE, 0 };
	const struct element *element = request->elements, *next;
	const struct element *end = element + request->count;

	/* The inner loop checks for room once for each element. */
	if ((batch->records.count < request->batch_limit &&
	     !array_reserve(&batch->records,
			    request->batch_limit - batch->records.count + MAX_ELEMENT_ATOMS)) ||
	    (follower->marks_time && !array_reserve(&batch->marks, request->count)))
		return error_no_memory(error);
	resume(&walk);
	while (has_work(&walk, element, request)) {
		element = walk_links(&walk, element, end, request->batch_limit);
		keep_graph_bounded(&walk);
		if (!has_work(&walk, element, request))
			break;
		next = step(&walk, element, request);
		if (!next)
			break;
		element = next;
	}
	follower->bookmark =
		(struct bookmark){ walk.error ? NULL : graph, graph->epoch, walk.view, walk.link };
	return walk.error ? error_move(error, &walk.error) : element - request->elements;
}
