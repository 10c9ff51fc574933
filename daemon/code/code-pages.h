/* SPDX-License-Identifier: Apache-2.0 */
/* The last seen bytes of one address space's code, and the log of how they came to be. */
#pragma once

#include "common/format/code-log.h"
#include "common/util/hash-map.h"

enum { LARGEST_PAGE = 64 << 10 };

/* Zero it, and set @pid and @page_size. */
struct code_pages {
	int32_t pid;
	size_t page_size;
	struct hash_map by_address;
	code_log log;
	size_t changes; /* counts each time that a page differed */
	bool has_failed; /* memory ran out, so the log lacks something */
};

/* When something happened: at @time_ns, or if @since is not 0, at any moment between the two. */
struct moment {
	uint64_t since, time_ns;
};

/* Logs an entry that has no bytes. */
void code_pages_note(struct code_pages *pages, enum code_kind kind, uint64_t start, uint64_t end,
		     uint64_t time_ns);

void code_pages_note_look(struct code_pages *pages, uint64_t began, uint64_t ended);

bool code_pages_have(const struct code_pages *pages, uint64_t address);
/* Remembers a page that is still its file's, only to see later which words have changed. */
void code_pages_remember(struct code_pages *pages, uint64_t address, const uint8_t *bytes);
/* Logs how the page differs from before. @is_file says that it held a file's code until now. */
void code_pages_update(struct code_pages *pages, uint64_t address, const uint8_t *bytes,
		       bool is_file, struct moment moment);
/* The page is its file's again. */
void code_pages_restore(struct code_pages *pages, uint64_t address, struct moment moment);
/* Forgets the pages from @start to @end, and logs that they are @kind from @time_ns on. */
void code_pages_drop(struct code_pages *pages, enum code_kind kind, uint64_t start, uint64_t end,
		     uint64_t time_ns);

/* Gives @to the present pages of @from, as of @time_ns. */
void code_pages_copy(struct code_pages *to, const struct code_pages *from, uint64_t time_ns);
/* Frees the copies of the pages, and keeps the log. */
void code_pages_close(struct code_pages *pages);
void code_pages_free(struct code_pages *pages);
