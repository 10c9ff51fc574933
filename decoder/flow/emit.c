/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/walk.h"

static bool append(struct walk *walk, struct cst_record record, const struct cst_event *event)
{
	struct batch *batch = walk->batch;

	record.source = walk->follower->source;
	if (!array_reserve(&batch->records, 1) ||
	    (event &&
	     !array_append(&batch->events, (struct batch_event){ *event, batch->records.count }))) {
		error_no_memory(&walk->error);
		return false;
	}
	batch->records.items[batch->records.count++] = record;
	return true;
}

void emit_context(struct walk *walk)
{
	struct flow_state *state = walk->state;
	const struct thread_context *thread = &state->thread;
	struct cst_event event = { .context = { state->core, thread->pid, thread->tid,
						thread->execs, thread->name } };

	if (thread->is_hidden)
		return;
	state->is_context_due = false;
	append(walk, (struct cst_record){ .kind = CST_RECORD_CONTEXT }, &event);
}

static bool is_about_flow(enum cst_record_kind kind)
{
	return kind == CST_RECORD_RANGE || kind == CST_RECORD_ADDRESS ||
	       kind == CST_RECORD_EXCEPTION || kind == CST_RECORD_GAP;
}

/* A gap before the first context gets none, unless there is a thread to name. */
static bool needs_context(const struct flow_state *state, enum cst_record_kind kind)
{
	return kind == CST_RECORD_RANGE ||
	       (is_about_flow(kind) && (state->has_context || state->thread.tid != TID_UNKNOWN));
}

static bool emit(struct walk *walk, struct cst_record record, const struct cst_event *event)
{
	if (record.kind == CST_RECORD_RANGE || record.kind == CST_RECORD_SOFTWARE)
		walk_leave_gap(walk);
	if (walk->state->thread.is_hidden) {
		walk->batch->has_hidden |= is_about_flow(record.kind);
		return false;
	}
	if (walk->state->is_context_due && needs_context(walk->state, record.kind))
		emit_context(walk);
	walk->batch->totals.instructions += record.instruction_count;
	walk->batch->totals.messages += record.kind == CST_RECORD_SOFTWARE;
	return append(walk, record, event);
}

void emit_record(struct walk *walk, struct cst_record record)
{
	emit(walk, record, NULL);
}

void emit_event(struct walk *walk, enum cst_record_kind kind, const struct cst_event *event)
{
	emit(walk, (struct cst_record){ .kind = kind }, event);
}

void retract_range(struct walk *walk)
{
	struct batch *batch = walk->batch;

	if (!walk->state->thread.is_hidden && !walk->error)
		batch->totals.instructions -=
			batch->records.items[--batch->records.count].instruction_count;
}

void walk_abandon_pc(struct walk *walk)
{
	const struct flow_state *state = walk->state;

	if (state->pc_status == PC_TRACED) {
		uint64_t mask = state->has_context ? address_mask(&state->core) : UINT64_MAX;

		emit_record(walk, (struct cst_record){ .kind = CST_RECORD_ADDRESS,
						       .address = state->pc & mask });
	}
	walk_set_pc(walk, PC_UNKNOWN, 0, 0);
}

bool cst_gap_is_loss(enum cst_gap_reason reason)
{
	return reason != CST_GAP_NO_IMAGE && reason != CST_GAP_IMAGE_MISMATCH &&
	       reason != CST_GAP_UNKNOWN_PATH;
}

void emit_gap(struct walk *walk, struct cst_gap gap)
{
	struct flow_state *state = walk->state;
	bool is_repeat = state->is_in_gap && state->gap_reason == gap.reason &&
			 state->gap_image == gap.image;
	struct cst_record record = { .kind = CST_RECORD_GAP };
	struct cst_event event = { .gap = gap };

	if (gap.has_address && !is_repeat)
		walk_set_pc(walk, PC_UNKNOWN, 0, 0);
	walk_abandon_pc(walk);
	return_stack_clear(&walk->follower->returns);
	if (is_repeat)
		return;
	state->is_in_gap = true;
	state->gap_reason = gap.reason;
	state->gap_image = gap.image;
	/* Lost trace may be any thread's, so it shows even while this thread is hidden. */
	if (cst_gap_is_loss(gap.reason) ? append(walk, record, &event) : emit(walk, record, &event))
		walk->batch->totals.gaps[gap.reason]++;
}
