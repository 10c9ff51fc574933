/* SPDX-License-Identifier: Apache-2.0 */
/*
 * BOLT learns that a branch was not taken only from a stretch of code that runs through it. Our
 * ranges end at every branch, so they are joined here. Which start goes with which end is not
 * known, but every way to pair them gives each instruction and each edge the same count.
 */
#include "decoder/output/pgo/compiler-profiles.h"

enum turn_kind { TURN_START, TURN_END };

/* Where a range starts or ends. */
struct turn {
	uint64_t offset; /* of an instruction */
	uint64_t runs;
	uint64_t onward; /* of the runs that end, how many go on to the next instruction */
	uint8_t kind, size;
};

struct fall_through {
	uint64_t start, count;
	char letter; /* 'f' where a return came here: BOLT then credits the call's block too */
};

struct joiner {
	const struct target_binary *target;
	struct writer *out;
	ARRAY(struct turn) turns;
	ARRAY(struct fall_through) open;
	struct hash_map jumps_to; /* by offset: taken branches other than returns */
};

static void write_place(const struct joiner *joiner, uint32_t image, uint64_t offset)
{
	uint64_t address = cst_image_link_address(joiner->target->image, offset);

	writer_char(joiner->out, ' ');
	if (image == joiner->target->index)
		writer_commit(joiner->out, put_hex_digits(writer_reserve(joiner->out, DIGITS_ROOM),
							  address, hex_width(address)));
	else
		writer_string(joiner->out, "X:0");
}

static bool write_branch(struct joiner *joiner, const struct edge_count *edge)
{
	struct hash_entry *jumps;

	writer_char(joiner->out, 'B');
	write_place(joiner, edge->from_image, edge->from);
	write_place(joiner, edge->to_image, edge->to);
	writer_char(joiner->out, ' ');
	writer_decimal(joiner->out, edge->count);
	writer_string(joiner->out, " 0\n");
	if (edge->to_image != joiner->target->index || (edge->flags & CST_RANGE_RETURN))
		return true;
	jumps = hash_map_put(&joiner->jumps_to, edge->to, 0);
	if (jumps)
		jumps->number += edge->count;
	return jumps;
}

static bool open_stretches(struct joiner *joiner, uint64_t start, uint64_t count)
{
	const struct hash_entry *entry = hash_map_find(&joiner->jumps_to, start, 0);
	uint64_t jumps = entry ? MIN(entry->number, count) : 0;

	return (!jumps ||
		array_append(&joiner->open, (struct fall_through){ start, jumps, 'F' })) &&
	       (jumps == count ||
		array_append(&joiner->open, (struct fall_through){ start, count - jumps, 'f' }));
}

static void close_stretches(struct joiner *joiner, uint64_t last, uint64_t count)
{
	while (count && joiner->open.count) {
		struct fall_through *stretch = &joiner->open.items[joiner->open.count - 1];
		uint64_t closed = MIN(count, stretch->count);

		writer_char(joiner->out, stretch->letter);
		write_place(joiner, joiner->target->index, stretch->start);
		write_place(joiner, joiner->target->index, last);
		writer_char(joiner->out, ' ');
		writer_decimal(joiner->out, closed);
		writer_char(joiner->out, '\n');
		count -= closed;
		stretch->count -= closed;
		joiner->open.count -= !stretch->count;
	}
}

static int compare_turns(const void *left, const void *right)
{
	const struct turn *a = left, *b = right;

	return COMPARE(a->offset, b->offset) ?: COMPARE(a->kind, b->kind);
}

/* Adds up the turns of one place and kind, from *@i on, and steps past them. */
static struct turn take_turns(const struct joiner *joiner, size_t *i, uint64_t offset,
			      enum turn_kind kind)
{
	struct turn sum = { .offset = offset, .kind = kind };

	for (; *i < joiner->turns.count && !compare_turns(&sum, &joiner->turns.items[*i]); ++*i) {
		sum.runs += joiner->turns.items[*i].runs;
		sum.onward += joiner->turns.items[*i].onward;
		sum.size = joiner->turns.items[*i].size;
	}
	return sum;
}

static bool join_ranges(struct joiner *joiner)
{
	array_sort(&joiner->turns, compare_turns);
	for (size_t i = 0; i < joiner->turns.count;) {
		uint64_t offset = joiner->turns.items[i].offset;
		struct turn end = take_turns(joiner, &i, offset, TURN_END);
		struct turn start = take_turns(joiner, &i, offset + end.size, TURN_START);
		uint64_t joined = MIN(end.onward, start.runs);

		close_stretches(joiner, end.offset, end.runs - joined);
		if (!open_stretches(joiner, start.offset, start.runs - joined))
			return false;
	}
	return true;
}

static bool add_turns(struct joiner *joiner, const struct range_count *range)
{
	struct turn start = { .offset = range->offset, .runs = range->runs, .kind = TURN_START };
	struct turn end = { range_last(range), range->runs, range->runs - range->taken, TURN_END,
			    range->last_size };

	return array_append(&joiner->turns, start) && array_append(&joiner->turns, end);
}

int bolt_write(const struct count_tables *tables, const struct target_binary *target,
	       struct writer *out, struct cst_error **error)
{
	struct joiner joiner = { .target = target, .out = out };
	bool has_memory = true;

	array_for_each(edge, &tables->edges)
		if (edge->from_image == target->index || edge->to_image == target->index)
			has_memory = has_memory && write_branch(&joiner, edge);
	array_for_each(range, &tables->ranges)
		if (range->image == target->index)
			has_memory = has_memory && add_turns(&joiner, range);
	has_memory = has_memory && join_ranges(&joiner);
	array_free(&joiner.turns);
	array_free(&joiner.open);
	hash_map_free(&joiner.jumps_to);
	return has_memory ? 0 : error_no_memory(error);
}
