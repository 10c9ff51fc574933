/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/stacks/course.h"

#include "decoder/stacks/frames.h"

enum {
	TAKEN_CALL = CST_RANGE_TAKEN | CST_RANGE_CALL,
	TAKEN_RETURN = CST_RANGE_TAKEN | CST_RANGE_RETURN,
	TAKEN_EXCEPTION_RETURN = CST_RANGE_TAKEN | CST_RANGE_EXCEPTION_RETURN,
};

/* The range that ran last. */
struct last_range {
	/* Its own or its path's; NULL if stack->departure has it already. */
	const struct cst_record *record;
	uint64_t next;
	uint32_t block, flags;
};

/* The state of the inner loop, which stays in registers. */
struct course {
	struct sites *sites;
	struct stack *stack;
	size_t room; /* for frames; 0 until the first arrival */
	uint64_t instructions;
	uint32_t region;
	bool has_blocks;
	struct last_range last;
};

static void depart_from(struct stack *stack, struct last_range last)
{
	bool ends_exception = (last.flags & TAKEN_EXCEPTION_RETURN) == TAKEN_EXCEPTION_RETURN;

	if (!last.record)
		return;
	stack->reached = call_sink_position(stack->clock->sink, last.record + 1);
	stack->departure = (struct departure){
		.next = last.next,
		.block = last.block,
		.kind = ends_exception ? DEPART_EXCEPTION_RETURN : DEPART_RANGE,
		.flags = last.flags,
	};
}

static bool wants_blocks(const struct sites *sites, const struct clock *clock)
{
	/* A first cycle count comes after the code that it covers. */
	enum { UNDECIDED_INSTRUCTIONS = 1 << 16 };

	return sites->blocks == CST_BLOCKS_ALL ||
	       (sites->has_lines &&
		(clock_is_timed(clock) || clock->instructions < UNDECIDED_INSTRUCTIONS));
}

/* Takes flow from @last to any @block, at the start of @record or within its path. */
static NOINLINE bool arrive(struct sites *sites, struct stack *stack, struct last_range last,
			    const struct cst_record *record, uint32_t block, uint64_t address)
{
	depart_from(stack, last);
	if (!site_of(sites, block)->region && !sites_learn(sites, stack->functions, block))
		return false;
	stack->clock->sink->record = record;
	stack_arrive(stack,
		     &(struct arrival){ address, cst_decoder_block(sites->decoder, block)->offset,
					site_of(sites, block)->region });
	return !stack->clock->sink->has_failed;
}

static ALWAYS_INLINE void push_plainly(struct stack *stack, size_t depth, enum frame_kind kind,
				       const struct site *to, uint32_t block,
				       uint64_t return_address)
{
	struct frame *frame = &stack->frames.items[depth];

	frame_init(frame, kind, to->region, block, to->is_stub);
	frame->return_address = return_address;
	stack->frames.count = depth + 1;
	clock_add_at(stack->clock, CST_CALL_ENTER, to->region, frame[-1].function, depth, block);
}

static ALWAYS_INLINE bool return_plainly(struct stack *stack, size_t depth, const struct site *to,
					 uint64_t address)
{
	const struct frame *frames = stack->frames.items;
	size_t start = frames[depth - 1].kind == FRAME_TAIL ? frames_chain_start(stack) : depth - 1;

	if (UNLIKELY(frames[start].return_address != address ||
		     frames[start].kind != FRAME_CALLED || !start ||
		     frames[start - 1].region != to->region || frames[start].needs_care))
		return false;
	stack->frames.count = start;
	do {
		depth--;
		clock_add(stack->clock, CST_CALL_LEAVE, frames[depth].function,
			  frames[depth].function, depth);
	} while (depth > start);
	return true;
}

/* A call through the PLT, or a first tail call. */
static ALWAYS_INLINE bool jump_plainly(struct stack *stack, size_t depth, const struct site *to,
				       uint32_t block)
{
	const struct frame *top = &stack->frames.items[depth - 1];

	if (top->kind != FRAME_CALLED || depth < 2)
		return false;
	if (!top->is_stub) {
		push_plainly(stack, depth, FRAME_TAIL, to, block, top->return_address);
		return true;
	}
	if (top->needs_care || function_at(stack, top->function)->is_plt_header)
		return false;
	clock_add(stack->clock, CST_CALL_LEAVE, top->function, top->function, depth - 1);
	push_plainly(stack, depth - 1, FRAME_CALLED, to, top->call_block, top->return_address);
	return true;
}

/* Most calls and returns need none of stack_arrive()'s care. */
static ALWAYS_INLINE bool arrive_plainly(struct stack *stack, size_t room, struct last_range last,
					 const struct site *to, uint64_t address)
{
	uint8_t how = last.flags & (CST_RANGE_TAKEN | TRANSFERS);
	size_t depth = stack->frames.count;

	if (UNLIKELY(depth >= room))
		return false;
	if (how == TAKEN_RETURN)
		return return_plainly(stack, depth, to, address);
	if (UNLIKELY(!to->is_plain_entry))
		return false;
	if (how != TAKEN_CALL)
		return how == CST_RANGE_TAKEN && jump_plainly(stack, depth, to, last.block);
	push_plainly(stack, depth, FRAME_CALLED, to, last.block, last.next);
	return true;
}

static ALWAYS_INLINE bool stays_within(uint32_t region, uint32_t flags, const struct site *to)
{
	return !(flags & TRANSFERS) && to->region == region;
}

/* Takes flow on to @block, whose site @to may not be known yet. False when memory runs out. */
static ALWAYS_INLINE bool go_on(struct course *course, const struct cst_record *record,
				const struct site *to, uint32_t block, uint64_t address)
{
	struct stack *stack = course->stack;

	if (stays_within(course->region, course->last.flags, to))
		return true;
	stack->clock->instructions = course->instructions;
	course->region = to->region;
	if (LIKELY(arrive_plainly(stack, course->room, course->last, to, address)))
		return true;
	if (!arrive(course->sites, stack, course->last, record, block, address))
		return false;
	course->region = site_of(course->sites, block)->region;
	course->room = MIN(stack->frames.capacity, CST_MAX_STACK_DEPTH);
	course->has_blocks = wants_blocks(course->sites, stack->clock);
	return true;
}

static ALWAYS_INLINE void run_block(struct course *course, uint32_t block, uint32_t instructions,
				    bool may_have_blocks)
{
	struct stack *stack = course->stack;

	if (may_have_blocks && course->has_blocks) {
		stack->clock->instructions = course->instructions;
		clock_add(stack->clock, CST_CALL_BLOCK, block, stack_running(stack),
			  stack->frames.count);
	}
	course->instructions += instructions;
}

/* These two give the next record, or NULL. */
static ALWAYS_INLINE const struct cst_record *take_ranges(struct course *course,
							  const struct cst_record *range,
							  const struct cst_record *end,
							  bool may_have_blocks)
{
	const struct cst_record *last;
	const struct site *all;
	size_t known;

	if (!go_on(course, range, site_of(course->sites, range->block), range->block,
		   range->address))
		return NULL;
	all = course->sites->all.items;
	known = course->sites->all.count;
	do {
		run_block(course, range->block, range->instruction_count, may_have_blocks);
		last = range++;
	} while (LIKELY(range != end && range->kind == CST_RECORD_RANGE && range->block < known &&
			stays_within(course->region, last->flags, &all[range->block])));
	course->last = (struct last_range){ last, last->address + all[last->block].size,
					    last->block, last->flags };
	return range;
}

static ALWAYS_INLINE const struct cst_record *
take_path(struct course *course, const struct cst_record *path, bool may_have_blocks)
{
	struct sites *sites = course->sites;
	uint32_t first =
		path->block < sites->first_legs.count ? sites->first_legs.items[path->block] : 0;
	const struct leg *leg;

	if (UNLIKELY(!first) && !(first = sites_learn_path(sites, path->block)))
		return NULL;
	leg = &sites->legs.items[first];
	do {
		if (!go_on(course, path, &leg->to, leg->first_block, path->address + leg->start))
			return NULL;
		run_block(course, leg->first_block, leg->instructions, may_have_blocks);
		course->last = (struct last_range){ path, path->address + leg->next,
						    leg->last_block, leg->flags };
	} while (!leg++->ends_path);
	return path + 1;
}

/* A source's first timestamp is left to the caller. */
static ALWAYS_INLINE bool is_plain_time(const struct clock *clock, const struct cst_record *record)
{
	return record->kind == CST_RECORD_CYCLES ||
	       (record->kind == CST_RECORD_TIMESTAMP && clock->time.is_traced);
}

static ALWAYS_INLINE const struct cst_record *follow(struct sites *sites, struct stack *stack,
						     const struct cst_record *record,
						     const struct cst_record *end,
						     bool may_have_blocks)
{
	struct clock *clock = stack->clock;
	struct course course = { sites, stack, .instructions = clock->instructions,
				 .last.flags = TRANSFERS };

	while (record != end) {
		if (record->kind == CST_RECORD_PATH) {
			record = take_path(&course, record, may_have_blocks);
		} else if (record->kind == CST_RECORD_RANGE) {
			record = take_ranges(&course, record, end, may_have_blocks);
		} else if (is_plain_time(clock, record)) {
			clock->instructions = course.instructions;
			if (record->kind == CST_RECORD_TIMESTAMP && !record->flags)
				clock_pass_timestamp(clock, record->value);
			else
				clock_take_record(clock, record);
			record++;
			course.has_blocks = may_have_blocks && wants_blocks(sites, clock);
		} else {
			break;
		}
		if (UNLIKELY(!record))
			return NULL;
	}
	clock->instructions = course.instructions;
	depart_from(stack, course.last);
	return record;
}

const struct cst_record *course_follow(struct sites *sites, struct stack *stack,
				       const struct cst_record *record,
				       const struct cst_record *end)
{
	return sites->blocks == CST_BLOCKS_NONE ? follow(sites, stack, record, end, false)
						: follow(sites, stack, record, end, true);
}
