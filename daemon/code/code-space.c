/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/code/code-space.h"

#include "common/util/cleanup.h"
#include "common/util/macros.h"
#include "daemon/code/anchor.h"
#include "daemon/hw/clock.h"

enum {
	MAX_COPIED_BYTES = 256 << 20, /* of one process; further pages stay unknown */
	MAX_INHERITED_BYTES = 1 << 20, /* a larger child is read afresh, if it lives to be */
	/* Reading a page that is absent brings it in, so only small regions are read whole. */
	MAX_WHOLE_REGION = 4 << 20,
};

struct code_space code_space_open(pid_t pid, pid_t tid)
{
	return (struct code_space){ .memory = memory_open(tid),
				    .anchor = -1,
				    .pages = { .pid = pid, .page_size = getpagesize() } };
}

void code_space_end(struct code_space *space, uint64_t time_ns)
{
	code_space_look(space, time_ns);
	if (code_space_is_writable(space))
		code_pages_note(&space->pages, CODE_SEALED, 0, UINT64_MAX, time_ns);
	code_space_close(space);
}

void code_space_close(struct code_space *space)
{
	close_at_exit(&space->anchor);
	space->anchor = -1;
	memory_close(&space->memory);
	array_free(&space->regions);
	code_pages_close(&space->pages);
}

bool code_space_overlaps(const struct code_space *space, uint64_t start, uint64_t end)
{
	array_for_each(region, &space->regions)
		if (region->start < end && start < region->end)
			return true;
	return false;
}

bool code_space_is_writable(const struct code_space *space)
{
	array_for_each(region, &space->regions)
		if (region->is_writable)
			return true;
	return false;
}

static size_t copied_bytes(const struct code_space *space)
{
	return space->pages.by_address.count * space->pages.page_size;
}

static void lose(struct code_space *space, uint64_t start, uint64_t end, struct moment moment)
{
	code_pages_drop(&space->pages, CODE_UNKNOWN, start, end, moment.since ?: moment.time_ns);
}

/* A page that was read after the moment may have changed after it, too. */
static struct moment stamp(struct moment moment)
{
	return (struct moment){ moment.since, MAX(moment.since, MIN(moment.time_ns, now_ns())) };
}

static void look_at_page(struct code_space *space, const struct code_region *region,
			 uint64_t address, enum page_state state, struct moment moment)
{
	struct code_pages *pages = &space->pages;
	bool is_small = region->end - region->start <= MAX_WHOLE_REGION;
	bool is_known = code_pages_have(pages, address);
	uint8_t bytes[LARGEST_PAGE];

	if (region->is_file && state != PAGE_PRIVATE) {
		code_pages_restore(pages, address, stamp(moment));
		if (region->is_writable && is_small && !is_known &&
		    memory_read(&space->memory, address, bytes, pages->page_size))
			code_pages_remember(pages, address, bytes);
	} else if (state != PAGE_ABSENT || (region->is_shared && (is_small || is_known))) {
		if ((is_known || copied_bytes(space) < MAX_COPIED_BYTES) &&
		    memory_read(&space->memory, address, bytes, pages->page_size))
			code_pages_update(pages, address, bytes, region->is_file, stamp(moment));
		else if (is_known || region->is_file)
			lose(space, address, address + pages->page_size, stamp(moment));
	} else if (is_known) {
		lose(space, address, address + pages->page_size, stamp(moment));
	}
}

/* False if the memory has gone. */
static bool look_at(struct code_space *space, const struct code_region *region,
		    struct moment moment)
{
	const uint64_t page_size = space->pages.page_size;
	enum page_state states[PAGE_BATCH];

	for (uint64_t address = region->start; address < region->end;) {
		size_t count = MIN((region->end - address) / page_size, PAGE_BATCH);

		if (!count || !memory_page_states(&space->memory, address, count, states)) {
			lose(space, address, region->end, stamp(moment));
			return false;
		}
		for (size_t i = 0; i < count; i++, address += page_size)
			if (states[i] != PAGE_ABSENT || region->is_file || region->is_shared ||
			    code_pages_have(&space->pages, address))
				look_at_page(space, region, address, states[i], moment);
	}
	return true;
}

/* @piece of a new region takes the place of a part of @old, which may be NULL. */
static void replace(struct code_space *space, const struct code_region *old,
		    const struct code_region *piece, uint64_t time_ns)
{
	bool is_same_kind = old && old->is_file == piece->is_file;
	struct moment moment = { piece->is_writable ? time_ns : 0,
				 piece->is_writable ? NEVER : time_ns };

	if (piece->is_writable != (old && old->is_writable))
		code_pages_note(&space->pages, piece->is_writable ? CODE_WRITABLE : CODE_SEALED,
				piece->start, piece->end, time_ns);
	if (old && old->is_writable && is_same_kind)
		moment.since = old->last_look;
	else if (old && old->is_writable)
		lose(space, piece->start, piece->end, (struct moment){ 0, old->last_look });
	if (!is_same_kind && (old || !piece->is_file))
		code_pages_drop(&space->pages, piece->is_file ? CODE_AS_MAPPED : CODE_UNKNOWN,
				piece->start, piece->end, time_ns);
	look_at(space, piece, moment);
}

static int compare_regions(const void *a, const void *b)
{
	return COMPARE(((const struct code_region *)a)->start,
		       ((const struct code_region *)b)->start);
}

static struct code_region part_of(struct code_region region, uint64_t start, uint64_t end)
{
	region.start = MAX(region.start, start);
	region.end = MIN(region.end, end);
	return region;
}

static void insert(struct code_space *space, struct code_region region)
{
	__typeof__(space->regions) kept = { 0 };
	bool has_memory = array_append(&kept, region);

	array_for_each(old, &space->regions) {
		if (old->start < region.start)
			has_memory &= array_append(&kept, part_of(*old, 0, region.start));
		if (old->end > region.end)
			has_memory &= array_append(&kept, part_of(*old, region.end, UINT64_MAX));
	}
	array_sort(&kept, compare_regions);
	array_free(&space->regions);
	space->regions = kept;
	space->pages.has_failed |= !has_memory;
}

static void hold_memory(struct code_space *space, const struct code_region *region)
{
	if (region->is_writable && space->anchor < 0 && space->memory.bytes >= 0)
		space->anchor = anchor_drop(space->memory.bytes, region->end - 1);
}

void code_space_map(struct code_space *space, struct code_region region, uint64_t time_ns)
{
	struct code_region piece = part_of(region, 0, region.start);

	hold_memory(space, &region);
	region.last_look = now_ns();
	array_for_each(old, &space->regions) {
		if (old->end <= region.start || old->start >= region.end)
			continue;
		piece = part_of(region, piece.end, old->start);
		if (piece.start < piece.end)
			replace(space, NULL, &piece, time_ns);
		piece = part_of(region, old->start, old->end);
		replace(space, old, &piece, time_ns);
	}
	piece = part_of(region, piece.end, region.end);
	if (piece.start < piece.end)
		replace(space, NULL, &piece, time_ns);
	insert(space, region);
}

void code_space_distrust(struct code_space *space, uint64_t start, uint64_t end, uint64_t time_ns)
{
	code_pages_drop(&space->pages, CODE_UNKNOWN, start, end, time_ns);
	insert(space, (struct code_region){ .start = start, .end = end });
}

void code_space_look(struct code_space *space, uint64_t latest)
{
	uint64_t began = now_ns();

	array_for_each(region, &space->regions) {
		uint64_t start = now_ns();

		if (!region->is_writable)
			continue;
		region->is_writable = look_at(
			space, region, (struct moment){ MIN(region->last_look, latest), latest });
		region->last_look = start;
	}
	if (code_space_is_writable(space))
		code_pages_note_look(&space->pages, began, now_ns());
}

static void mark_writable(struct code_space *space, uint64_t time_ns)
{
	array_for_each(region, &space->regions)
		if (region->is_writable)
			code_pages_note(&space->pages, CODE_WRITABLE, region->start, region->end,
					time_ns);
}

static void mark_generated(struct code_space *space, uint64_t time_ns)
{
	array_for_each(region, &space->regions)
		if (!region->is_file)
			code_pages_note(&space->pages, CODE_UNKNOWN, region->start, region->end,
					time_ns);
}

void code_space_inherit(struct code_space *child, const struct code_space *parent, uint64_t time_ns)
{
	bool is_small = copied_bytes(parent) <= MAX_INHERITED_BYTES;

	array_for_each(region, &parent->regions) {
		struct code_region copy = *region;

		copy.last_look = time_ns;
		hold_memory(child, &copy);
		child->pages.has_failed |= !array_append(&child->regions, copy);
	}

	mark_writable(child, time_ns);
	mark_generated(child, time_ns);
	if (is_small)
		return code_pages_copy(&child->pages, &parent->pages, time_ns);
	array_for_each(region, &child->regions)
		if (!region->is_writable)
			look_at(child, region, (struct moment){ 0, time_ns });
}

void code_space_forget_past(struct code_space *space)
{
	struct code_pages old = space->pages;
	uint64_t now = now_ns();

	space->pages = (struct code_pages){ .pid = old.pid, .page_size = old.page_size };
	array_for_each(region, &space->regions) {
		code_pages_note(&space->pages, CODE_UNKNOWN, region->start, region->end, 0);
		if (region->is_file)
			code_pages_note(&space->pages, CODE_AS_MAPPED, region->start, region->end,
					now);
		region->last_look = now;
	}
	mark_writable(space, now);
	code_pages_copy(&space->pages, &old, now);
	code_pages_free(&old);
}
