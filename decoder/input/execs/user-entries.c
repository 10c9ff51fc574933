/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/execs/user-entries.h"

#include "decoder/protocol/source-parser.h"

enum { CHUNK_SIZE = 1 << 13, MAX_USER_ENTRIES = 1 << 22 };

struct user_entry_scan {
	struct user_entries *user_entries;
	const struct hash_map *threads;
	struct source_parser parser;
	struct flow_rules rules;
	element_list elements;
	struct cst_core_state core;
	int32_t fragment_tid, tid;
	uint16_t source;
	uint64_t starts, timestamp; /* the latter since the run began */
	bool has_synced, awaits_address;
	bool is_in_run; /* which is the last of the user entries */
};

static struct user_entry *last_user_entry(const struct user_entry_scan *scan)
{
	return &scan->user_entries->list.items[scan->user_entries->list.count - 1];
}

static void begin_run(struct user_entry_scan *scan)
{
	scan->awaits_address = true;
	scan->is_in_run = false;
	scan->timestamp = 0;
}

static void take_context(struct user_entry_scan *scan, const struct cst_core_state *news)
{
	uint8_t level = scan->core.level;
	int32_t tid = scan->tid;

	core_state_merge(&scan->core, news);
	scan->tid = core_state_thread(&scan->core, &scan->rules, scan->fragment_tid);
	if (scan->tid != tid || scan->core.level != level)
		begin_run(scan);
}

static bool take_address(struct user_entry_scan *scan, uint64_t address)
{
	struct user_entry user_entry = { .address = address,
					 .start = scan->starts,
					 .timestamp = scan->timestamp,
					 .tid = scan->tid,
					 .source = scan->source,
					 .is_64bit = scan->core.is_64bit };
	bool is_user = scan->core.level == 0 || scan->core.level == CST_LEVEL_UNKNOWN;

	if (!scan->awaits_address)
		return true;
	scan->awaits_address = false;
	if (!is_user || !hash_map_find(scan->threads, (uint32_t)scan->tid, 0))
		return true;
	scan->user_entries->is_unusable |= scan->user_entries->list.count >= MAX_USER_ENTRIES;
	scan->is_in_run = array_append(&scan->user_entries->list, user_entry);
	return scan->is_in_run;
}

static bool take_element(struct user_entry_scan *scan, const struct element *element)
{
	bool has_address = element->flags & ELEMENT_HAS_ADDRESS;

	scan->starts += element_is_start(element);
	if (element->kind == ELEMENT_FLOW) {
		return !has_address || take_address(scan, element->address);
	} else if (element->kind == ELEMENT_SYNC) {
		scan->has_synced = true;
	} else if (element->kind == ELEMENT_TRACE_ON) {
		begin_run(scan);
	} else if (element->kind == ELEMENT_CONTEXT) {
		take_context(scan, &element->core);
	} else if (element->kind == ELEMENT_TIMESTAMP) {
		scan->timestamp = scan->timestamp ?: element->value;
		if (scan->is_in_run)
			last_user_entry(scan)->timestamp = scan->timestamp;
	} else if (element->kind == ELEMENT_EXCEPTION && scan->is_in_run) {
		last_user_entry(scan)->return_address = has_address ? element->address : 0;
		last_user_entry(scan)->ends_in_call = element->flags & ELEMENT_IS_CALL;
	} else if (element->kind == ELEMENT_GAP) {
		/* Once the sink has wrapped in mid-trace, the starts can no longer be counted. */
		scan->user_entries->is_unusable |=
			element->number == CST_GAP_WRAPPED && scan->has_synced;
		scan->user_entries->lacks_start |= !scan->starts;
		scan->user_entries->has_holes |= scan->starts > 0;
		begin_run(scan);
	}
	return true;
}

static bool take_bytes(struct user_entry_scan *scan, const uint8_t *bytes, size_t size)
{
	scan->elements.count = 0;
	if (source_parser_feed(&scan->parser, bytes, size, &scan->elements) < 0)
		return false;
	array_for_each(element, &scan->elements)
		if (!take_element(scan, element))
			return false;
	return true;
}

int user_entries_read(struct user_entries *user_entries, const struct cst_capture *capture,
		      const struct fragment *fragment, uint16_t source,
		      const struct hash_map *threads, struct cst_error **error)
{
	const struct cst_source *origin = &capture->sources.items[source].public;
	struct user_entry_scan scan = { .user_entries = user_entries,
					.threads = threads,
					.core.level = CST_LEVEL_UNKNOWN,
					.fragment_tid = fragment->tid,
					.tid = fragment->tid,
					.source = source,
					.awaits_address = true };
	uint8_t bytes[CHUNK_SIZE];
	int result = 0;

	if (origin->unit.protocol == CST_PROTOCOL_UNKNOWN)
		return 0;
	source_parser_init(&scan.parser, &origin->unit,
			   capture->buffers.items[fragment->buffer].framing, 0, &scan.rules);
	user_entries->is_unusable |= scan.rules.max_speculation > 0;
	for (uint64_t at = 0; at < fragment->size && !result && !user_entries->is_unusable;
	     at += sizeof(bytes)) {
		size_t size = MIN(fragment->size - at, sizeof(bytes));

		result = capture_read(capture, fragment, at, bytes, size, error);
		if (!result && !take_bytes(&scan, bytes, size))
			result = error_no_memory(error);
	}
	array_free(&scan.elements);
	return result;
}
