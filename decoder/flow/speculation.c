/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/speculation.h"

#include "common/util/macros.h"

/* Elements that may wait behind one step. A core commits within far fewer. */
enum { MAX_WAITING = 4 * MAX_SPECULATION };

static unsigned int steps_of(const struct element *element)
{
	return element->count + !!(element->flags & ELEMENT_IS_P0);
}

/* These say something that holds whichever way the core went. */
static bool survives_cancel(const struct element *element)
{
	switch (element->kind) {
	case ELEMENT_SYNC:
	case ELEMENT_TIMESTAMP:
	case ELEMENT_CYCLES:
	case ELEMENT_EVENT:
	case ELEMENT_TIMESTAMP_MARKER:
	case ELEMENT_INSTRUMENTATION:
		return true;
	default:
		return false;
	}
}

static void keep_atoms(struct element *element, unsigned int count)
{
	*element = (struct element){ .kind = element->kind,
				     .count = count,
				     .atoms = element->atoms & ((1ULL << count) - 1) };
}

/* Takes back the newest @steps, and the addresses and contexts that came with them. */
static void cancel(struct element_queue *queue, uint32_t steps)
{
	struct element *end = queue->list.items + queue->list.count, *from = end, *kept;

	queue->depth -= steps;
	while (steps) {
		unsigned int own = steps_of(--from);

		if (own > steps) {
			keep_atoms(from++, own - steps);
			break;
		}
		steps -= own;
	}
	for (kept = from; from < end; from++)
		if (survives_cancel(from))
			*kept++ = *from;
	queue->list.count = kept - queue->list.items;
}

/* Flips the newest atom. An address after it was where the wrong guess led. */
static bool mispredict(struct element_queue *queue)
{
	struct element *element = queue->list.items + queue->list.count;

	for (uint32_t steps = 0; steps < queue->depth; steps += steps_of(element)) {
		if ((--element)->kind == ELEMENT_FLOW) {
			element->flags = element->isa = 0;
			element->address = 0;
		}
		if (element->count) {
			element->atoms ^= 1ULL << (element->count - 1);
			return true;
		}
	}
	return false;
}

static void append(struct element_queue *queue, const struct element *element)
{
	queue->list.items[queue->list.count++] = *element;
}

/* Commits split the atoms into many short runs; the follower is faster with long ones. */
static ALWAYS_INLINE bool join_flow(struct element *last, const struct element *flow)
{
	if (last->kind != ELEMENT_FLOW || last->flags ||
	    last->count + flow->count >= MAX_ELEMENT_ATOMS)
		return false;
	last->atoms |= flow->atoms << last->count;
	last->count += flow->count;
	last->flags = flow->flags;
	last->isa = flow->isa;
	last->address = flow->address;
	return true;
}

/* Adds the commonest elements, with the queue in registers. Returns the first of another kind. */
static const struct element *add_run(struct element_queue *queue, uint32_t max_depth,
				     const struct element *element, const struct element *end)
{
	const struct element *open = queue->list.items + queue->ready;
	struct element *out = queue->list.items + queue->list.count;
	uint32_t depth = queue->depth;

	for (; element < end; element++) {
		if (element->kind == ELEMENT_FLOW) {
			depth = MIN(depth + element->count, max_depth);
			if (out == open || !join_flow(out - 1, element))
				*out++ = *element;
		} else if (element->kind == ELEMENT_CYCLES) {
			*out++ = *element;
		} else if (element->kind == ELEMENT_COMMIT) {
			depth -= MIN(element->number, depth);
		} else {
			break;
		}
	}
	queue->list.count = out - queue->list.items;
	queue->depth = depth;
	return element;
}

/* Steps from before the first sync point were never seen, but commits and cancels count them. */
static void set_depth(struct element_queue *queue, uint32_t depth)
{
	while (queue->depth < depth) {
		struct element *unseen = element_add(&queue->list, ELEMENT_PLACEHOLDER);

		unseen->count = MIN(depth - queue->depth, MAX_ELEMENT_ATOMS - 1U);
		queue->depth += unseen->count;
	}
	queue->depth = depth;
}

static void add_one(struct element_queue *queue, uint32_t max_depth, const struct element *element)
{
	switch (element->kind) {
	case ELEMENT_CANCEL:
		if (element->number > queue->depth)
			break;
		cancel(queue, element->number);
		return;
	case ELEMENT_MISPREDICT:
		if (!mispredict(queue))
			break;
		return;
	case ELEMENT_SYNC:
		set_depth(queue, MIN(element->number, max_depth));
		append(queue, element);
		return;
	case ELEMENT_DISCARD:
	case ELEMENT_GAP:
		break;
	default:
		append(queue, element);
		queue->depth = MIN(queue->depth + steps_of(element), max_depth);
		return;
	}
	/* A cancel that cannot be right goes on to the follower, which reports it. */
	cancel(queue, queue->depth);
	append(queue, element);
}

/* Moves @ready up to the oldest step that is still open, splitting its element if need be. */
static void release(struct element_queue *queue)
{
	struct element *end = queue->list.items + queue->list.count, *open = end;
	uint32_t steps = 0;

	while (steps < queue->depth && end - open < MAX_WAITING)
		steps += steps_of(--open);
	if (steps > queue->depth) {
		unsigned int certain = steps - queue->depth;

		memmove(open + 1, open, (end - open) * sizeof(*open));
		queue->list.count++;
		keep_atoms(open++, certain);
		open->atoms >>= certain;
		open->count -= certain;
	}
	queue->depth = MIN(queue->depth, steps);
	queue->ready = open - queue->list.items;
}

bool speculation_add(struct element_queue *queue, uint32_t max_depth,
		     const struct element *elements, size_t count)
{
	enum { MOST_PLACEHOLDERS = MAX_SPECULATION / (MAX_ELEMENT_ATOMS - 1) + 1 };
	const struct element *element = elements, *end;

	/* Either list may have no memory yet. */
	if (!count)
		return true;
	for (end = elements + count; element < end;) {
		if (!array_reserve(&queue->list, end - element + MOST_PLACEHOLDERS + 2))
			return false;
		element = add_run(queue, max_depth, element, end);
		if (element < end)
			add_one(queue, max_depth, element++);
	}
	release(queue);
	return true;
}

void speculation_finish(struct element_queue *queue)
{
	if (queue->depth)
		cancel(queue, queue->depth);
	queue->ready = queue->list.count;
}
