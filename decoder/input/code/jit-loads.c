/* SPDX-License-Identifier: Apache-2.0 */
/* Turns the functions of a jitdump into mappings. */
#include "common/format/mapping.h"
#include "common/util/sorted.h"
#include "decoder/image/jitdump.h"
#include "decoder/input/code/runtimes.h"

enum { WORD = 4, PAGE = 4096, MAX_LOADS = 1 << 22, MAX_COMPARISONS = 1 << 30 };
/* From the writing of a function to its listing. */
#define LISTING_DELAY_NS 100000
/* The same, where the compiler was preempted in between, as by the look itself. */
#define LONGEST_LISTING_DELAY_NS 20000000

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(((const struct history_event *)a)->address,
		       ((const struct history_event *)b)->address);
}

/* With no times, only a function whose memory held no other can be placed. Returns the rest. */
static size_t drop_overlapping(history_log *maps, size_t first)
{
	struct history_event *items = maps->items;
	size_t kept = first, count = maps->count;
	uint64_t reach = 0;

	if (count > first)
		qsort(items + first, count - first, sizeof(*items), compare_addresses);
	for (size_t i = first; i < count; i++) {
		struct history_event map = items[i];

		if (map.address >= reach &&
		    (i + 1 == count || !mappings_overlap(&map, &items[i + 1])))
			items[kept++] = map;
		reach = MAX(reach, mapping_end(&map));
	}
	maps->count = kept;
	return count - kept;
}

/* When the process began its last program. */
static uint64_t start_of(const struct cst_capture *capture, int32_t pid)
{
	uint64_t time_ns = 0;

	array_for_each(event, &capture->history)
		if (event->pid == pid && (event->kind == HISTORY_EXEC ||
					  (event->kind == HISTORY_FORK && event->tid == pid)))
			time_ns = event->time_ns;
	return time_ns;
}

int jit_loads_map(struct cst_capture *capture, uint32_t index, int32_t pid, history_log *maps,
		  struct cst_error **error)
{
	__attribute__((cleanup(jitdump_close))) struct jitdump dump = { 0 };
	const struct cst_image *image = image_set_get(capture->images, index);
	const char *name = image_described(image)->file;
	struct history_event map = {
		.kind = HISTORY_MAP, .pid = pid, .tid = TID_UNKNOWN, .image = index
	};
	uint64_t size;
	const uint8_t *bytes = cst_image_bytes(image, &size);
	size_t first = maps->count, dropped;
	struct jit_load load;
	bool is_timed;

	if (!bytes || !jitdump_open(&dump, (struct span){ bytes, size })) {
		capture_warn(capture, "%s is not a jitdump of Arm code, so it is not used", name);
		return 0;
	}
	is_timed = dump.has_clock_times && capture->changes.knows_clock;
	map.time_ns = is_timed ? 0 : start_of(capture, pid);
	while (jitdump_next(&dump, &load)) {
		if (is_timed)
			map.time_ns = load.time_ns + capture->changes.clock_offset;
		map.address = load.address;
		map.size = load.size;
		map.offset = load.offset;
		if (maps->count == MAX_LOADS)
			return error_set(error, CST_ERROR_LIMIT,
					 "%s is past the limit of %d functions", name, MAX_LOADS);
		if (!array_append(maps, map))
			return error_no_memory(error);
	}
	if (!is_timed && (dropped = drop_overlapping(maps, first)))
		capture_warn(capture,
			     "%s: %zu functions shared their addresses, and its times cannot be "
			     "compared with the capture's, so they are left out; give perf record "
			     "-k mono",
			     name, dropped);
	return 0;
}

/* The functions that were listed between two looks of the recorder's, or just after the second. */
struct listing {
	struct cst_capture *capture;
	const struct history_event *first, *end;
	const struct history_event *late_end; /* of those that may have been written by then */
	struct code_entry seen; /* by the second look */
	uint64_t work;
};

static const struct history_event *first_over(struct listing *listing,
					      const struct history_event *from,
					      const struct history_event *end, uint64_t address,
					      uint64_t size)
{
	for (; from < end; from++, listing->work++)
		if (from->pid == listing->seen.pid && from->address < address + size &&
		    address < mapping_end(from))
			return from;
	return NULL;
}

static bool lists_any(struct listing *listing, const struct history_event *from, uint64_t address,
		      uint64_t size)
{
	return first_over(listing, from, listing->end, address, size);
}

/* A function as a jitdump has it. A zeroed one has no words. */
struct listed_code {
	uint64_t address, end;
	const uint8_t *bytes;
};

static struct listed_code code_of(const struct listing *listing, const struct history_event *map)
{
	uint64_t size;

	if (!map)
		return (struct listed_code){ 0 };
	return (struct listed_code){
		map->address, mapping_end(map),
		cst_image_bytes(image_set_get(listing->capture->images, map->image), &size) +
			map->offset
	};
}

static bool has_word(struct listed_code code, uint64_t address, uint32_t word)
{
	return address >= code.address && address + WORD <= code.end &&
	       load_le32(code.bytes + (address - code.address)) == word;
}

/* Some compilers patch a function soon after they have listed it. */
static bool doubt_patches(struct listing *listing, const struct history_event *map)
{
	const struct code_entry *seen = &listing->seen;
	uint64_t start = MAX(map->address, seen->address);
	uint64_t end = MIN(mapping_end(map), seen->address + seen->size);
	struct listed_code listed, successor = { 0 };
	bool has_searched = false;

	if (map->pid != seen->pid || map->time_ns > seen->time_ns || start >= end ||
	    lists_any(listing, map + 1, map->address, map->size))
		return true;
	listed = code_of(listing, map);
	for (uint64_t at = start; end - at >= WORD; at += WORD, listing->work++) {
		uint32_t word = load_le32(seen->bytes + (at - seen->address));

		if (has_word(listed, at, word))
			continue;
		if (!has_searched)
			successor = code_of(listing,
					    first_over(listing, listing->end, listing->late_end,
						       map->address, map->size));
		has_searched = true;
		if (!has_word(successor, at, word) &&
		    !array_append(&listing->capture->changes.entries,
				  (struct code_entry){ map->time_ns, 0, at, WORD, map->pid,
						       .kind = CODE_UNKNOWN }))
			return false;
	}
	return true;
}

/* The log has its doubts just before the bytes that end them. A listed function settles one. */
static void settle_doubts(struct listing *listing, size_t index)
{
	struct code_entry *entries = listing->capture->changes.entries.items;

	while (index-- > 0 && entries[index].kind == CODE_UNKNOWN)
		if (entries[index].pid == listing->seen.pid &&
		    lists_any(listing, listing->first, entries[index].address, entries[index].size))
			entries[index].size = 0;
}

static const struct history_event *first_from(const history_log *maps, uint64_t time_ns)
{
	return maps->items + PARTITION_POINT(i, maps->count, maps->items[i].time_ns < time_ns);
}

/* Until a function is listed, the one that it replaces may still be running. */
static void note_listing(struct code_entry *seen, const struct history_event *map)
{
	if (map->pid == seen->pid && map->time_ns < seen->time_ns &&
	    map->address < seen->address + seen->size && seen->address < mapping_end(map))
		seen->listed = map->time_ns;
}

static bool weigh_entry(struct listing *listing, const history_log *maps, size_t index)
{
	listing->seen = listing->capture->changes.entries.items[index];
	if (!listing->seen.since || !code_kind_has_bytes(listing->seen.kind))
		return true;
	listing->first = first_from(maps, listing->seen.since);
	listing->end = first_from(maps, listing->seen.time_ns + LISTING_DELAY_NS);
	listing->late_end = first_from(maps, listing->seen.time_ns + LONGEST_LISTING_DELAY_NS);
	settle_doubts(listing, index);
	for (const struct history_event *map = listing->first;
	     map < listing->end && listing->work++ < MAX_COMPARISONS; map++) {
		note_listing(&listing->capture->changes.entries.items[index], map);
		if (!doubt_patches(listing, map))
			return false;
	}
	return true;
}

/*
 * A page that has been unmapped is unknown from the last look at it. But a compiler that lists its
 * code would have listed anything new there, so what was seen or listed last still holds.
 */
static bool trust_lost_pages(code_entries *entries, const history_log *maps)
{
	__attribute__((cleanup(hash_map_free))) struct hash_map listed = { 0 };

	array_for_each(map, maps)
		for (uint64_t page = map->address / PAGE; page <= (mapping_end(map) - 1) / PAGE;
		     page++)
			if (!hash_map_put(&listed, page, map->pid))
				return false;
	array_for_each(entry, entries)
		if (entry->kind == CODE_UNKNOWN && entry->size == PAGE &&
		    entry->address % PAGE == 0 &&
		    hash_map_find(&listed, entry->address / PAGE, entry->pid))
			entry->size = 0;
	return true;
}

/* A compiler that lists its code would have listed a version that came and went, too. */
static bool trust_between_looks(code_entries *watch, const history_log *maps)
{
	__attribute__((cleanup(hash_map_free))) struct hash_map listing = { 0 };
	size_t kept = 0;

	array_for_each(map, maps)
		if (!hash_map_put(&listing, map->pid, 0))
			return false;
	array_for_each(entry, watch)
		if (!hash_map_find(&listing, entry->pid, 0))
			watch->items[kept++] = *entry;
	watch->count = kept;
	return true;
}

int jit_loads_overrule(struct cst_capture *capture, const history_log *maps,
		       struct cst_error **error)
{
	code_entries *entries = &capture->changes.entries;
	struct listing listing = { .capture = capture };
	size_t logged = entries->count;

	if (!capture->changes.overlay.bytes || !maps->count)
		return 0;
	if (!trust_lost_pages(entries, maps) || !trust_between_looks(&capture->changes.watch, maps))
		return error_no_memory(error);
	array_for_each(map, maps)
		if (!array_append(entries,
				  (struct code_entry){ map->time_ns, 0, map->address, map->size,
						       map->pid, .kind = CODE_AS_MAPPED }))
			return error_no_memory(error);
	for (size_t i = 0; i < logged && listing.work < MAX_COMPARISONS; i++)
		if (!weigh_entry(&listing, maps, i))
			return error_no_memory(error);
	if (listing.work < MAX_COMPARISONS)
		return 0;
	return error_set(error, CST_ERROR_LIMIT,
			 "the code log and the jitdumps need more than the limit of %d comparisons",
			 MAX_COMPARISONS);
}
