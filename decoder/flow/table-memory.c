/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/table-memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define LARGE_PAGE ((size_t)2 << 20)
#define CACHE_LINE 64

/* Clearing one large page costs less than the faults for a quarter of it. */
static bool is_large(size_t size)
{
	return size >= LARGE_PAGE / 4;
}

static size_t rounded(size_t size)
{
	return (size + LARGE_PAGE - 1) & -LARGE_PAGE;
}

void *table_memory_new(size_t size)
{
	size_t before;
	char *memory;

	if (!is_large(size)) {
		memory = aligned_alloc(CACHE_LINE, size);
		return memory ? memset(memory, 0, size) : NULL;
	}
	memory = mmap(NULL, rounded(size) + LARGE_PAGE, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return NULL;
	before = -(uintptr_t)memory % LARGE_PAGE;
	if (before)
		munmap(memory, before);
	munmap(memory + before + rounded(size), LARGE_PAGE - before);
	/* Only advice: a kernel with no large pages refuses it. */
	madvise(memory + before, rounded(size), MADV_HUGEPAGE);
	return memory + before;
}

void table_memory_free(void *memory, size_t size)
{
	if (!is_large(size))
		free(memory);
	else if (memory)
		munmap(memory, rounded(size));
}
