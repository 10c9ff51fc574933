/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/code/code-pages.h"

#include "common/util/macros.h"

enum {
	WORD = 4,
	/* Changes this close share an entry, which keeps the decoder's mappings few. */
	JOINED_BYTES = 128,
	/* Words that were rewritten twice within this many looks may change back unseen. */
	RESTLESS_LOOKS = 8,
};

/* Offsets within a page. It is empty if @end is 0. */
struct word_range {
	uint32_t start, end;
};

struct code_page {
	bool is_logged; /* or else the bytes are the file's */
	uint8_t quiet_looks; /* since it last changed, up to RESTLESS_LOOKS */
	uint64_t last_change, last_seen;
	struct word_range recent; /* what the last change wrote */
	struct word_range restless;
	uint8_t bytes[];
};

static void append(struct code_pages *pages, struct code_entry entry)
{
	entry.pid = pages->pid;
	pages->has_failed |= !code_log_append(&pages->log, &entry);
}

void code_pages_note(struct code_pages *pages, enum code_kind kind, uint64_t start, uint64_t end,
		     uint64_t time_ns)
{
	append(pages, (struct code_entry){ time_ns, 0, start, end - start, .kind = kind });
}

void code_pages_note_look(struct code_pages *pages, uint64_t began, uint64_t ended)
{
	append(pages, (struct code_entry){ ended, began, .kind = CODE_LOOK });
}

static struct code_page *find(const struct code_pages *pages, uint64_t address)
{
	const struct hash_entry *entry = hash_map_find(&pages->by_address, address, 0);

	return entry ? entry->pointer : NULL;
}

bool code_pages_have(const struct code_pages *pages, uint64_t address)
{
	return find(pages, address);
}

static struct code_page *add(struct code_pages *pages, uint64_t address, const uint8_t *bytes)
{
	struct code_page *page = calloc(1, sizeof(*page) + pages->page_size);
	struct hash_entry *entry = page ? hash_map_put(&pages->by_address, address, 0) : NULL;

	if (!entry) {
		pages->has_failed = true;
		free(page);
		return NULL;
	}
	page->quiet_looks = RESTLESS_LOOKS;
	memcpy(page->bytes, bytes, pages->page_size);
	return entry->pointer = page;
}

static void forget(struct code_pages *pages, uint64_t address)
{
	free(find(pages, address));
	hash_map_remove(&pages->by_address, address, 0);
}

void code_pages_remember(struct code_pages *pages, uint64_t address, const uint8_t *bytes)
{
	add(pages, address, bytes);
}

static void log_bytes(struct code_pages *pages, enum code_kind kind, uint64_t address,
		      const uint8_t *bytes, size_t size, struct moment moment)
{
	append(pages, (struct code_entry){ moment.time_ns, moment.since, address, size,
					   .kind = kind, .bytes = bytes });
}

/* Finds the next run of words that differ, joined across up to @slack equal bytes. */
static bool next_run(const uint8_t *old, const uint8_t *new, size_t size, size_t slack,
		     size_t *start, size_t *end)
{
	for (*start = *end; *start < size && load_le32(old + *start) == load_le32(new + *start);)
		*start += WORD;
	*end = *start;
	for (size_t at = *start; at < size && at <= *end + slack; at += WORD)
		if (load_le32(old + at) != load_le32(new + at))
			*end = at + WORD;
	return *start < size;
}

/* Zero is no instruction, so nothing can have run from such words. */
static bool is_blank(const uint8_t *bytes, size_t size)
{
	return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static struct word_range joined(struct word_range a, struct word_range b)
{
	if (!a.end || !b.end)
		return a.end ? a : b;
	return (struct word_range){ MIN(a.start, b.start), MAX(a.end, b.end) };
}

/* Code that is written over soon after it was written may have had other versions in between. */
static void log_doubts(struct code_pages *pages, uint64_t address, struct code_page *page,
		       const uint8_t *bytes, struct moment moment)
{
	const struct word_range recent = page->recent;
	bool is_rewritten = false;

	for (size_t start, end = 0;
	     next_run(page->bytes, bytes, pages->page_size, 0, &start, &end);) {
		code_pages_note(pages, CODE_UNKNOWN, address + start, address + end, moment.since);
		if (page->quiet_looks == RESTLESS_LOOKS || start >= recent.end ||
		    end <= recent.start || is_blank(page->bytes + start, end - start))
			continue;
		is_rewritten = true;
		page->restless = joined(page->restless, (struct word_range){ start, end });
	}
	if (!is_rewritten)
		return;
	page->restless = joined(page->restless, recent);
	code_pages_note(pages, CODE_UNKNOWN, address + recent.start, address + recent.end,
			page->last_change);
}

static struct word_range changed_range(const uint8_t *old, const uint8_t *new, size_t size)
{
	size_t start, end = 0;

	return next_run(old, new, size, size, &start, &end) ? (struct word_range){ start, end }
							    : (struct word_range){ 0 };
}

static void log_changes(struct code_pages *pages, uint64_t address, struct code_page *page,
			const uint8_t *bytes, struct moment moment)
{
	if (moment.since)
		log_doubts(pages, address, page, bytes, moment);
	if (!page->is_logged)
		return log_bytes(pages, CODE_BYTES, address, bytes, pages->page_size, moment);
	for (size_t start, end = 0;
	     next_run(page->bytes, bytes, pages->page_size, JOINED_BYTES, &start, &end);)
		log_bytes(pages,
			  is_blank(page->bytes + start, end - start) ? CODE_FIRST_BYTES
								     : CODE_BYTES,
			  address + start, bytes + start, end - start, moment);
}

/* Restless words count as changed at each look, whatever they seem to hold. */
static void distrust_restless(struct code_pages *pages, uint64_t address, struct code_page *page,
			      struct moment moment)
{
	uint32_t start = page->restless.start, end = page->restless.end;

	if (!end || !moment.since)
		return;
	code_pages_note(pages, CODE_UNKNOWN, address + start, address + end, moment.since);
	log_bytes(pages, CODE_BYTES, address + start, page->bytes + start, end - start, moment);
}

static void log_new_page(struct code_pages *pages, uint64_t address, const uint8_t *bytes,
			 bool is_file, struct moment moment)
{
	if (is_file && moment.since)
		code_pages_note(pages, CODE_UNKNOWN, address, address + pages->page_size,
				moment.since);
	if (is_file || !is_blank(bytes, pages->page_size))
		log_bytes(pages, is_file ? CODE_BYTES : CODE_FIRST_BYTES, address, bytes,
			  pages->page_size, moment);
}

void code_pages_update(struct code_pages *pages, uint64_t address, const uint8_t *bytes,
		       bool is_file, struct moment moment)
{
	static const uint8_t zeros[LARGEST_PAGE];
	struct code_page *page = find(pages, address);

	/* No entry may come before one that it replaces. */
	if (page) {
		moment.since = moment.since ? MAX(moment.since, page->last_seen) : 0;
		page->last_seen = moment.time_ns = MAX(moment.time_ns, page->last_seen);
	}
	if (page && memcmp(page->bytes, bytes, pages->page_size) == 0) {
		if (page->quiet_looks < RESTLESS_LOOKS && ++page->quiet_looks == RESTLESS_LOOKS)
			page->restless.end = 0;
		return distrust_restless(pages, address, page, moment);
	}
	if (page) {
		log_changes(pages, address, page, bytes, moment);
		page->recent = changed_range(page->bytes, bytes, pages->page_size);
		memcpy(page->bytes, bytes, pages->page_size);
		distrust_restless(pages, address, page, moment);
	} else {
		log_new_page(pages, address, bytes, is_file, moment);
		if (!(page = add(pages, address, bytes)))
			return;
		if (!is_file && moment.since)
			page->recent = changed_range(zeros, bytes, pages->page_size);
	}
	pages->changes++;
	page->is_logged = true;
	page->quiet_looks = 0;
	page->last_change = page->last_seen = moment.time_ns;
}

void code_pages_restore(struct code_pages *pages, uint64_t address, struct moment moment)
{
	const struct code_page *page = find(pages, address);
	uint64_t end = address + pages->page_size;

	if (!page || !page->is_logged)
		return;
	if (moment.since)
		code_pages_note(pages, CODE_UNKNOWN, address, end, moment.since);
	code_pages_drop(pages, CODE_AS_MAPPED, address, end, moment.time_ns);
}

void code_pages_drop(struct code_pages *pages, enum code_kind kind, uint64_t start, uint64_t end,
		     uint64_t time_ns)
{
	for (uint64_t address = start; address < end && pages->by_address.count;
	     address += pages->page_size) {
		const struct code_page *page = find(pages, address);

		if (page && page->last_seen > time_ns)
			code_pages_note(pages, kind, address, address + pages->page_size,
					page->last_seen);
		forget(pages, address);
	}
	code_pages_note(pages, kind, start, end, time_ns);
}

void code_pages_copy(struct code_pages *to, const struct code_pages *from, uint64_t time_ns)
{
	hash_map_for_each(entry, &from->by_address) {
		const struct code_page *page = entry->pointer;
		struct code_page *copy = add(to, entry->key, page->bytes);

		if (!copy || !page->is_logged)
			continue;
		copy->is_logged = true;
		copy->last_seen = time_ns;
		log_bytes(to, CODE_BYTES, entry->key, page->bytes, to->page_size,
			  (struct moment){ 0, time_ns });
	}
}

void code_pages_close(struct code_pages *pages)
{
	hash_map_for_each(entry, &pages->by_address)
		free(entry->pointer);
	hash_map_free(&pages->by_address);
}

void code_pages_free(struct code_pages *pages)
{
	code_pages_close(pages);
	array_free(&pages->log);
}
