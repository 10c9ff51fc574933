/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A recorded program is paused while this runs, so most trace must not be parsed at all. Nothing
 * after a sync depends on what came before it, and a stretch between two syncs that names only the
 * program's threads, or only strangers, is kept or dropped whole.
 *
 * Both things are found without parsing. A sync ends in 0x80, after zeros. A context begins with a
 * byte just above that, and its thread ID ends in a zero, being below 2^24. Bytes that only look
 * like an ID cost time, and do no harm.
 */
#include "decoder/scrub/scrubber.h"

#include "common/util/bytes.h"
#include "common/util/macros.h"

enum { SYNC_ZEROS = 11, SYNC_END = 0x80, ID_SIZE = 4 };
enum { HAS_VMID = 0x40, HAS_CONTEXT_ID = 0x80, OVERFLOW = 0x05 };
enum { LAST_CONTEXT_HEADER = 0x86 };

typedef uint8_t byte_vector __attribute__((vector_size(16)));

struct stretch {
	const uint8_t *start, *end;
	unsigned int owners; /* a bit for each enum owner that it seems to name */
	bool is_whole; /* another sync follows */
};

void scrubber_init(struct scrubber *scrubber, const struct cst_unit *unit,
		   const struct scrub_rule *rule)
{
	*scrubber = (struct scrubber){ .rule = *rule };
	etm4_protocol.init(&scrubber->fresh, unit, &scrubber->flow);
}

void scrubber_free(struct scrubber *scrubber)
{
	array_free(&scrubber->input);
	array_free(&scrubber->kept);
}

static bool is_marker(uint8_t byte)
{
	return byte >= SYNC_END && byte <= LAST_CONTEXT_HEADER;
}

static bool has_any(byte_vector matches)
{
	uint64_t halves[2];

	memcpy(halves, &matches, sizeof(halves));
	return halves[0] | halves[1];
}

static byte_vector load_vector(const uint8_t *bytes)
{
	byte_vector vector;

	memcpy(&vector, bytes, sizeof(vector));
	return vector;
}

/* Passes over whole vectors that have no marker with a zero near it. It reads the byte before. */
static const uint8_t *skip_plain(const uint8_t *at, const uint8_t *end)
{
	enum { SIZE = sizeof(byte_vector) };

	for (; end - at >= 3 * SIZE; at += SIZE)
		if (has_any(load_vector(at) - SYNC_END <= LAST_CONTEXT_HEADER - SYNC_END) &&
		    has_any((load_vector(at - 1) == 0) | (load_vector(at + SIZE - 1) == 0) |
			    (load_vector(at + 2 * SIZE - 1) == 0)))
			break;
	return at;
}

/* The thread that a context with its header at @at would name, or -1. */
static int32_t named_thread(const struct scrubber *scrubber, const uint8_t *at, const uint8_t *end)
{
	/* By header: how far on the context begins, alone or after an address. */
	static const uint8_t offsets[] = { 0, 1, 5, 5, 0, 9, 9 };
	bool is_vmid = scrubber->flow.thread_id == THREAD_ID_VMID;
	ptrdiff_t info = offsets[*at - SYNC_END], id = info + 1;

	if (!info || info >= end - at || !(at[info] & (is_vmid ? HAS_VMID : HAS_CONTEXT_ID)))
		return -1;
	if (!is_vmid && at[info] & HAS_VMID)
		id += scrubber->fresh.vmid_size;
	return id + ID_SIZE <= end - at && !at[id + ID_SIZE - 1] ? (int32_t)load_le32(at + id) : -1;
}

/* Whether @at is the end of a sync, other than one that begins at @start. */
static bool ends_later_sync(const uint8_t *start, const uint8_t *at)
{
	static const uint8_t sync[] = { [SYNC_ZEROS] = SYNC_END };

	return at - start > SYNC_ZEROS && !at[-1] &&
	       memcmp(at - SYNC_ZEROS, sync, sizeof(sync)) == 0;
}

static struct stretch survey(const struct scrubber *scrubber, const uint8_t *start,
			     const uint8_t *end)
{
	struct stretch stretch = { start, end, 0, false };
	const uint8_t *plain_from = start + sizeof(byte_vector);

	for (const uint8_t *at = start; at < end; at++) {
		int32_t tid;

		if (at == plain_from) {
			at = skip_plain(at, end);
			plain_from = at + sizeof(byte_vector);
		}
		if (!is_marker(*at))
			continue;
		if (ends_later_sync(start, at))
			return (struct stretch){ start, at - SYNC_ZEROS, stretch.owners, true };
		if ((tid = named_thread(scrubber, at, end)) >= 0)
			stretch.owners |= 1 << roster_owner(scrubber->rule.roster, tid,
							    scrubber->rule.window);
	}
	return stretch;
}

/* The trace that an overflow swallowed may have been the program's. */
static bool ends_in_overflow(const struct stretch *stretch)
{
	return stretch->end - stretch->start >= 2 && stretch->end[-2] == 0 &&
	       stretch->end[-1] == OVERFLOW;
}

static bool take_stretch(struct scrubber *scrubber, const struct stretch *stretch)
{
	size_t size = stretch->end - stretch->start;
	unsigned int unchanged = 1 << (scrubber->is_keeping ? OWNER_TRACED : OWNER_STRANGER);

	if (stretch->owners != unchanged || !stretch->is_whole || ends_in_overflow(stretch))
		return scrubber_sift(scrubber, stretch->start, size);
	scrubber->has_dropped_overflow = false;
	if (!scrubber->is_keeping)
		return true;
	if (!array_reserve(&scrubber->kept, size))
		return false;
	memcpy(scrubber->kept.items + scrubber->kept.count, stretch->start, size);
	scrubber->kept.count += size;
	return true;
}

bool scrubber_run(struct scrubber *scrubber, bool is_last)
{
	byte_list *input = &scrubber->input;
	size_t used = 0;

	while (used < input->count) {
		struct stretch stretch =
			survey(scrubber, input->items + used, input->items + input->count);

		if (!stretch.is_whole && !is_last)
			break;
		if (!take_stretch(scrubber, &stretch))
			return false;
		used = stretch.end - input->items;
	}
	input->count -= used;
	if (used)
		memmove(input->items, input->items + used, input->count);
	return true;
}
