/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A recorded program is paused while this runs, so most trace must not be parsed at all. Nothing
 * after a sync depends on what came before it, and a stretch between two syncs that names only the
 * program's threads, or only strangers, is kept or dropped whole.
 *
 * Both things are found by their zero bytes, which are rare elsewhere: a sync is eleven of them,
 * and a thread ID is below 2^24. Bytes that only look like an ID cost time, and do no harm.
 */
#include "decoder/scrub/scrubber.h"

#include "common/util/bytes.h"
#include "common/util/macros.h"

enum { SYNC_ZEROS = 11, SYNC_END = 0x80, ID_SIZE = 4 };
enum { HAS_VMID = 0x40, HAS_CONTEXT_ID = 0x80, OVERFLOW = 0x05 };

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

/* Whether the byte at @at could be the first of a context: alone, or after an address. */
static bool is_context_info(const uint8_t *bytes, ptrdiff_t at, uint8_t flag)
{
	if (at < 1 || !(bytes[at] & flag))
		return false;
	return bytes[at - 1] == 0x81 || (at >= 5 && bytes[at - 5] >> 1 == 0x82 >> 1) ||
	       (at >= 9 && (bytes[at - 9] == 0x85 || bytes[at - 9] == 0x86));
}

static bool could_end_id(const struct scrubber *scrubber, const uint8_t *bytes, ptrdiff_t zero)
{
	ptrdiff_t info = zero - ID_SIZE;

	if (scrubber->flow.thread_id == THREAD_ID_VMID)
		return is_context_info(bytes, info, HAS_VMID);
	return is_context_info(bytes, info, HAS_CONTEXT_ID) ||
	       is_context_info(bytes, info - scrubber->fresh.vmid_size, HAS_VMID);
}

static bool starts_sync(const uint8_t *at, const uint8_t *end)
{
	static const uint8_t sync[] = { [SYNC_ZEROS] = SYNC_END };

	return end - at > SYNC_ZEROS && at[SYNC_ZEROS] == SYNC_END &&
	       memcmp(at, sync, sizeof(sync)) == 0;
}

static struct stretch survey(const struct scrubber *scrubber, const uint8_t *start,
			     const uint8_t *end)
{
	struct stretch stretch = { start, end, 0, false };
	const uint8_t *at = start + (starts_sync(start, end) ? SYNC_ZEROS : 0);

	for (; (at = memchr(at, 0, end - at)); at++) {
		if (starts_sync(at, end))
			return (struct stretch){ start, at, stretch.owners, true };
		if (could_end_id(scrubber, start, at - start))
			stretch.owners |= 1 << roster_owner(scrubber->rule.roster,
							    load_le32(at + 1 - ID_SIZE),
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
