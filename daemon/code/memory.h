/* SPDX-License-Identifier: Apache-2.0 */
/* The memory of another process. The descriptors stay with the program that it ran when opened. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "decoder/image/maps.h"

struct process_memory {
	int bytes, pagemap, maps; /* -1 for what is out of reach */
};

enum page_state {
	PAGE_ABSENT, /* never touched, or not mapped at all */
	PAGE_OF_FILE, /* shared with a file or with another mapping */
	PAGE_PRIVATE, /* the process has written to it, or it is anonymous */
};

enum { PAGE_BATCH = 512 };

/* A stretch of executable memory with one protection. */
struct code_region {
	uint64_t start, end;
	uint64_t last_look; /* when its pages were last read */
	bool is_file; /* the mapped file has the bytes of every page that is not private */
	bool is_shared;
	bool is_writable; /* through this mapping or another, so it can change with no report */
};

struct process_memory memory_open(pid_t tid);
void memory_close(struct process_memory *memory);

bool memory_read(const struct process_memory *memory, uint64_t address, void *bytes, size_t size);
/* Fills in up to PAGE_BATCH states. False if the memory has gone. */
bool memory_page_states(const struct process_memory *memory, uint64_t address, size_t count,
			enum page_state *states);
/* Whether the process has written to any page of a mapped file. */
bool memory_has_private_page(pid_t tid, uint64_t start, uint64_t end);

/* What the kernel's facts about an executable mapping mean for its code. */
struct code_region code_region_of(const struct maps_line *line);

typedef void mapping_visitor(void *context, const struct maps_line *line);
/* Visits the executable mappings that start below @limit. */
void memory_list_code(const struct process_memory *memory, uint64_t limit, mapping_visitor *visit,
		      void *context);
/* Where the memory from @start on stops being executable and unwritable, or @end. */
uint64_t memory_sealed_end(const struct process_memory *memory, uint64_t start, uint64_t end);
