/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/stacks/sites.h"

#include "decoder/stacks/frames.h"

enum {
	TRANSFERS = CST_RANGE_CALL | CST_RANGE_RETURN | CST_RANGE_EXCEPTION_RETURN,
	TAKEN_CALL = CST_RANGE_TAKEN | CST_RANGE_CALL,
	TAKEN_RETURN = CST_RANGE_TAKEN | CST_RANGE_RETURN,
	TAKEN_EXCEPTION_RETURN = CST_RANGE_TAKEN | CST_RANGE_EXCEPTION_RETURN,
};

/* Looked up when the block first runs. */
struct site {
	uint32_t region; /* CST_NO_FUNCTION until then */
	uint16_t size;
	bool is_plain_entry; /* it starts a function that needs no special care */
	bool is_stub;
};

static bool learn_site(struct sites *sites, struct functions *functions, uint32_t number)
{
	const struct cst_block *block = cst_decoder_block(sites->decoder, number);
	uint32_t region = functions_region(functions, block->image, block->offset);
	const struct function *function;

	if (!region || !array_extend_to(&sites->all, number + 1))
		return false;
	if (sites->blocks == CST_BLOCKS_FOR_LINE_TIMES && !sites->has_lines && block->image)
		sites->has_lines = cst_image_debug_file(block->image);
	function = functions->all.items[region];
	sites->all.items[number] = (struct site){
		.region = region,
		.size = block->size,
		.is_plain_entry = function->public.kind == CST_FUNCTION_BOUNDED &&
				  function->public.offset == block->offset &&
				  !function->is_setjmp && !function->is_watched,
		.is_stub = function->public.is_stub,
	};
	return true;
}

static void depart_from(struct stack *stack, const struct site *all, const struct cst_record *range)
{
	bool ends_exception = (range->flags & TAKEN_EXCEPTION_RETURN) == TAKEN_EXCEPTION_RETURN;

	stack->reached = call_sink_position(stack->clock->sink, range + 1);
	stack->departure = (struct departure){
		.next = range->address + all[range->block].size,
		.block = range->block,
		.kind = ends_exception ? DEPART_EXCEPTION_RETURN : DEPART_RANGE,
		.flags = range->flags,
	};
}

static ALWAYS_INLINE bool know_site(struct sites *sites, struct functions *functions,
				    uint32_t number)
{
	return (number < sites->all.count && sites->all.items[number].region) ||
	       learn_site(sites, functions, number);
}

static bool wants_blocks(const struct sites *sites, const struct clock *clock)
{
	/* A first cycle count comes after the code that it covers. */
	enum { UNDECIDED_INSTRUCTIONS = 1 << 16 };

	return sites->blocks == CST_BLOCKS_ALL ||
	       (sites->has_lines &&
		(clock_is_timed(clock) || clock->instructions < UNDECIDED_INSTRUCTIONS));
}

/* Takes any range whose site is known, after whatever stack->departure says. */
static NOINLINE bool arrive(struct sites *sites, struct stack *stack,
			    const struct cst_record *range)
{
	const struct cst_block *block = cst_decoder_block(sites->decoder, range->block);

	stack->clock->sink->record = range;
	stack_arrive(stack, &(struct arrival){ range->address, block->offset,
					       sites->all.items[range->block].region });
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

/* Most calls and returns need none of stack_arrive()'s care. @range follows range @last. */
static ALWAYS_INLINE bool arrive_plainly(struct stack *stack, const struct site *all,
					 const struct cst_record *last,
					 const struct cst_record *range)
{
	const struct site *from = &all[last->block], *to = &all[range->block];
	uint8_t how = last->flags & (CST_RANGE_TAKEN | TRANSFERS);
	size_t depth = stack->frames.count;

	if (UNLIKELY(depth >= MIN(stack->frames.capacity, CST_MAX_STACK_DEPTH)))
		return false;
	if (how == TAKEN_RETURN)
		return return_plainly(stack, depth, to, range->address);
	if (UNLIKELY(!to->is_plain_entry))
		return false;
	if (how != TAKEN_CALL)
		return how == CST_RANGE_TAKEN && jump_plainly(stack, depth, to, last->block);
	push_plainly(stack, depth, FRAME_CALLED, to, last->block, last->address + from->size);
	return true;
}

static ALWAYS_INLINE void announce_block(struct stack *stack, const struct cst_record *range,
					 uint64_t instructions)
{
	stack->clock->instructions = instructions;
	clock_add(stack->clock, CST_CALL_BLOCK, range->block, stack_running(stack),
		  stack->frames.count);
}

static ALWAYS_INLINE bool stays_within(const struct site *all, size_t known, uint32_t region,
				       const struct cst_record *last, const struct cst_record *next)
{
	return !(last->flags & TRANSFERS) && next->kind == CST_RECORD_RANGE &&
	       next->block < known && all[next->block].region == region;
}

/* Takes the clock's readings from @record on. A source's first timestamp is left to the caller. */
static NOINLINE const struct cst_record *
pass_time(struct clock *clock, const struct cst_record *record, const struct cst_record *end)
{
	for (; record < end && (record->kind == CST_RECORD_CYCLES ||
				(record->kind == CST_RECORD_TIMESTAMP && clock->time.is_traced));
	     record++)
		clock_take_record(clock, record);
	return record;
}

/* @range has arrived. */
static ALWAYS_INLINE const struct cst_record *follow(struct sites *sites, struct stack *stack,
						     const struct cst_record *range,
						     const struct cst_record *end, bool has_blocks)
{
	const struct site *all = sites->all.items;
	size_t known = sites->all.count;
	uint64_t instructions = stack->clock->instructions;
	uint32_t region = all[range->block].region;
	const struct cst_record *last;

	for (;;) {
		do {
			if (has_blocks)
				announce_block(stack, range, instructions);
			instructions += range->instruction_count;
			last = range++;
		} while (LIKELY(range != end && stays_within(all, known, region, last, range)));
		stack->clock->instructions = instructions;
		if (UNLIKELY(range == end || range->kind != CST_RECORD_RANGE)) {
			range = pass_time(stack->clock, range, end);
			if (range == end || range->kind != CST_RECORD_RANGE ||
			    has_blocks != wants_blocks(sites, stack->clock))
				break;
			if (stays_within(all, known, region, last, range))
				continue;
		}
		if (UNLIKELY(range->block >= known || !arrive_plainly(stack, all, last, range))) {
			depart_from(stack, all, last);
			if (!know_site(sites, stack->functions, range->block))
				return NULL;
			if (!has_blocks && wants_blocks(sites, stack->clock))
				return range;
			if (!arrive(sites, stack, range))
				return NULL;
			all = sites->all.items;
			known = sites->all.count;
		}
		region = all[range->block].region;
	}
	depart_from(stack, all, last);
	return range;
}

const struct cst_record *sites_follow(struct sites *sites, struct stack *stack,
				      const struct cst_record *range, const struct cst_record *end)
{
	if (!know_site(sites, stack->functions, range->block) || !arrive(sites, stack, range))
		return NULL;
	if (wants_blocks(sites, stack->clock))
		return follow(sites, stack, range, end, true);
	return follow(sites, stack, range, end, false);
}

void sites_release(struct sites *sites)
{
	array_free(&sites->all);
}
