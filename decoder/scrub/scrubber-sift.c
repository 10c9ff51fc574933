/* SPDX-License-Identifier: Apache-2.0 */
/* Goes through a stretch of trace packet by packet, and mends the stream where it cuts. */
#include "common/util/macros.h"
#include "decoder/scrub/scrubber.h"

enum header {
	TRACE_INFO = 0x01,
	TIMESTAMP = 0x02, /* plus 1 with a cycle count */
	TRACE_ON = 0x04,
	EXCEPTION = 0x06,
	IGNORE = 0x70,
	CONTEXT = 0x81,
	ADDRESS_32_AND_CONTEXT = 0x82, /* here and below, plus 1 for T32 */
	ADDRESS_64_AND_CONTEXT = 0x85,
	ADDRESS_64 = 0x9d,
	SOURCE_ADDRESS_64 = 0xb8,
};

enum {
	ADDRESS_HISTORY = 3,
	LONGEST_TIMESTAMP = 9,
	MORE = 0x80,
	MOST_BYTES_FOR_A_PACKET = 96, /* with all that a resumption puts before it */
};

struct packet_walk {
	struct etm4 etm;
	struct cst_core_state core;
	const uint8_t *at, *end;
};

struct step {
	const uint8_t *bytes;
	size_t size;
	bool is_skipped, is_bad, is_overflow;
	bool has_context, has_id, has_timestamp, has_instructions;
};

static void note_element(struct packet_walk *walk, const struct element *element, struct step *step)
{
	switch (element->kind) {
	case ELEMENT_CONTEXT:
		core_state_merge(&walk->core, &element->core);
		step->has_context = true;
		step->has_id = element->core.has_context_id || element->core.has_vmid;
		break;
	case ELEMENT_TIMESTAMP:
		step->has_timestamp = true;
		break;
	case ELEMENT_GAP:
		step->is_overflow = element->number == CST_GAP_OVERFLOW;
		step->is_bad = !step->is_overflow;
		break;
	default:
		step->has_instructions |= element->count || element->flags & ELEMENT_IS_P0;
	}
}

static bool next_step(struct packet_walk *walk, struct step *step)
{
	struct element room[MAX_PACKET_ELEMENTS];
	element_list elements = { room, 0, COUNT_OF(room) };
	struct packet packet = { 0 };

	if (walk->at == walk->end ||
	    !etm4_protocol.parse(&walk->etm, walk->at, walk->end - walk->at, &packet, &elements))
		return false;
	*step = (struct step){ .bytes = walk->at,
			       .size = packet.used,
			       .is_skipped = packet.is_skipped };
	walk->at += packet.used;
	for (size_t i = 0; i < elements.count; i++)
		note_element(walk, &room[i], step);
	return true;
}

static void put(struct scrubber *scrubber, uint8_t byte)
{
	scrubber->kept.items[scrubber->kept.count++] = byte;
}

static void put_bytes(struct scrubber *scrubber, const uint8_t *bytes, size_t size)
{
	memcpy(scrubber->kept.items + scrubber->kept.count, bytes, size);
	scrubber->kept.count += size;
}

static void put_little_endian(struct scrubber *scrubber, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		put(scrubber, value >> 8 * i);
}

static void put_sync(struct scrubber *scrubber, uint32_t cycle_threshold)
{
	static const uint8_t sync[] = { [11] = 0x80, TRACE_INFO };
	enum { HAS_INFO = 1, HAS_THRESHOLD = 8 };

	put_bytes(scrubber, sync, sizeof(sync));
	put(scrubber, HAS_INFO | (cycle_threshold ? HAS_THRESHOLD : 0));
	put(scrubber, scrubber->info & ~MORE);
	for (; cycle_threshold; cycle_threshold >>= 7)
		put(scrubber, (cycle_threshold & 0x7f) | (cycle_threshold >> 7 ? MORE : 0));
}

static void put_context(struct scrubber *scrubber, const struct cst_core_state *core)
{
	put(scrubber, CONTEXT);
	put(scrubber, core->level | BIT(core->security, 1) << 3 | core->is_64bit << 4 |
			      BIT(core->security, 0) << 5 | core->has_vmid << 6 |
			      core->has_context_id << 7);
	put_little_endian(scrubber, core->vmid, core->has_vmid ? scrubber->fresh.vmid_size : 0);
	put_little_endian(scrubber, core->context_id,
			  core->has_context_id ? scrubber->fresh.context_id_size : 0);
}

/* @address has bit 0 set for T32. */
static void put_address(struct scrubber *scrubber, enum header header, uint64_t address)
{
	bool is_t32 = address & 1;

	put(scrubber, header + is_t32);
	put(scrubber, address >> (is_t32 ? 1 : 2) & 0x7f);
	put(scrubber, is_t32 ? address >> 8 : address >> 9 & 0x7f);
	put_little_endian(scrubber, address >> 16, 6);
	scrubber->stale_addresses--;
}

/* These two give the size of the part that they have rewritten; the rest can be copied. */

static size_t rewrite_address(struct scrubber *scrubber, const struct step *step, uint64_t address)
{
	uint8_t header = step->bytes[0];

	if (header >> 4 == ADDRESS_64 >> 4 || header >> 4 == SOURCE_ADDRESS_64 >> 4) {
		put_address(scrubber, header > ADDRESS_64 + 1 ? SOURCE_ADDRESS_64 : ADDRESS_64,
			    address);
		return step->size;
	}
	if (!step->has_context || header == CONTEXT)
		return 0;
	put_address(scrubber, ADDRESS_64_AND_CONTEXT, address);
	return header <= ADDRESS_32_AND_CONTEXT + 1 ? 1 + sizeof(uint32_t) : 1 + sizeof(uint64_t);
}

static size_t rewrite_timestamp(struct scrubber *scrubber, const struct step *step, uint64_t value)
{
	size_t size = 1;

	put(scrubber, step->bytes[0]);
	for (int i = 1; i < LONGEST_TIMESTAMP; i++, value >>= 7)
		put(scrubber, value | MORE);
	put(scrubber, value);
	scrubber->stale_timestamps--;
	while (size < LONGEST_TIMESTAMP && step->bytes[size] & MORE)
		size++;
	return size + 1;
}

static void keep(struct scrubber *scrubber, const struct etm4 *after, const struct step *step)
{
	size_t done = 0;

	if (step->bytes[0] == TRACE_INFO)
		scrubber->stale_addresses = scrubber->stale_timestamps = 0;
	else if (step->has_timestamp && scrubber->stale_timestamps)
		done = rewrite_timestamp(scrubber, step, after->timestamp);
	else if (scrubber->stale_addresses)
		done = rewrite_address(scrubber, step, after->history[0]);
	put_bytes(scrubber, step->bytes + done, step->size - done);
}

static bool may_start_thread(const struct step *step)
{
	return step->bytes[0] == TRACE_ON || step->has_id;
}

/* Dates a run by its first timestamp. */
static enum owner ask_clock(const struct scrubber *scrubber, struct packet_walk walk, int32_t tid)
{
	const struct scrub_rule *rule = &scrubber->rule;
	struct step step;

	while (rule->clock->is_known && next_step(&walk, &step) && step.bytes[0] != TRACE_ON &&
	       core_state_thread(&walk.core, &scrubber->flow, TID_UNKNOWN) == tid) {
		uint64_t time_ns = trace_clock_to_ns(rule->clock, walk.etm.timestamp);

		if (step.has_timestamp)
			return roster_owner(rule->roster, tid, (struct window){ time_ns, time_ns });
	}
	return OWNER_EITHER;
}

static enum owner find_owner(const struct scrubber *scrubber, const struct packet_walk *walk,
			     int32_t tid)
{
	const struct scrub_rule *rule = &scrubber->rule;
	enum owner owner;

	if (tid < 0)
		return rule->keeps_unnamed ? OWNER_TRACED : OWNER_EITHER;
	owner = roster_owner(rule->roster, tid, rule->window);
	return owner == OWNER_EITHER ? ask_clock(scrubber, *walk, tid) : owner;
}

static void resume(struct scrubber *scrubber, const struct packet_walk *walk,
		   const struct step *named)
{
	static const uint8_t overflow[] = { 0x00, 0x05 };

	put_sync(scrubber, walk->etm.cycle_threshold);
	if (scrubber->has_dropped_overflow)
		put_bytes(scrubber, overflow, sizeof(overflow));
	put(scrubber, TRACE_ON);
	if (!named->has_id &&
	    (!named->has_context || walk->core.has_context_id || walk->core.has_vmid))
		put_context(scrubber, &walk->core);
	scrubber->stale_addresses = ADDRESS_HISTORY;
	scrubber->stale_timestamps = 1;
}

/*
 * Decides whose trace begins with @first. A Trace On or an exception comes before the context that
 * applies to it, so this looks ahead. Returns true if it has written @first's equivalent.
 */
static bool judge(struct scrubber *scrubber, struct packet_walk walk, const struct step *first)
{
	bool was_keeping = scrubber->is_keeping, is_start = first->bytes[0] == TRACE_ON;
	struct step step = *first;
	enum owner owner;
	int32_t tid;

	while (!step.has_context && !step.has_instructions)
		if (!next_step(&walk, &step) || step.bytes[0] == TRACE_ON)
			return false;
	if (!is_start && !step.has_context)
		return false;
	tid = core_state_thread(&walk.core, &scrubber->flow, TID_UNKNOWN);
	owner = find_owner(scrubber, &walk, tid);
	scrubber->has_lost |= owner == OWNER_EITHER;
	scrubber->is_keeping = owner == OWNER_TRACED;
	if (scrubber->is_keeping && !was_keeping)
		resume(scrubber, &walk, &step);
	scrubber->has_dropped_overflow = false;
	return scrubber->is_keeping && !was_keeping && is_start;
}

/* A context with no ID stands for the last one, so it matters only if there was none. */
static bool needs_judging(const struct scrubber *scrubber, const struct packet_walk *walk,
			  const struct step *step)
{
	return may_start_thread(step) || step->bytes[0] == EXCEPTION ||
	       (step->has_context && core_state_thread(&walk->core, &scrubber->flow, -1) < 0);
}

/* Some TRBEs begin with Ignore packets. */
static bool is_padding(const struct step *step)
{
	for (size_t i = 0; i < step->size; i++)
		if (step->bytes[i] && step->bytes[i] != IGNORE)
			return false;
	return true;
}

static void take_step(struct scrubber *scrubber, const struct packet_walk *walk,
		      const struct step *step)
{
	if (step->is_bad) {
		scrubber->has_lost = true;
		scrubber->is_keeping = false;
	}
	scrubber->has_skipped |= step->is_skipped && !is_padding(step);
	if (step->is_bad || step->is_skipped)
		return;
	if (step->bytes[0] == TRACE_INFO)
		scrubber->info = BIT(step->bytes[1], 0) ? step->bytes[2] : 0;
	if (needs_judging(scrubber, walk, step) && judge(scrubber, *walk, step))
		return;
	if (scrubber->is_keeping)
		keep(scrubber, &walk->etm, step);
	else
		scrubber->has_dropped_overflow |= step->is_overflow;
}

/* Most packets can neither change the owner nor need rewriting. False when memory runs out. */
static bool take_plain_run(struct scrubber *scrubber, struct packet_walk *walk)
{
	bool is_keeping = scrubber->is_keeping;
	size_t size = is_keeping && scrubber->stale_addresses
			      ? 0
			      : etm4_skim(&walk->etm, walk->at, walk->end - walk->at,
					  !is_keeping || !scrubber->stale_timestamps);

	if (!array_reserve(&scrubber->kept, size + MOST_BYTES_FOR_A_PACKET))
		return false;
	put_bytes(scrubber, walk->at, is_keeping ? size : 0);
	walk->at += size;
	return true;
}

bool scrubber_sift(struct scrubber *scrubber, const uint8_t *bytes, size_t size)
{
	struct packet_walk walk = { .etm = scrubber->fresh, .at = bytes, .end = bytes + size };
	struct step step;

	while (take_plain_run(scrubber, &walk)) {
		if (!next_step(&walk, &step))
			return true;
		take_step(scrubber, &walk, &step);
	}
	return false;
}
