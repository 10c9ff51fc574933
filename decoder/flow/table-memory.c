/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/table-memory.h"

#include <stdint.h>
#include <sys/mman.h>

#define LARGE_PAGE ((size_t)2 << 20)

/* Clearing one large page costs less than the faults for a quarter of it. */
static size_t rounded(size_t size)
{
	return size < LARGE_PAGE / 4 ? size : (size + LARGE_PAGE - 1) & -LARGE_PAGE;
}

void *table_memory_new(size_t size)
{
	size_t slack = rounded(size) < LARGE_PAGE ? 0 : LARGE_PAGE, before;
	char *memory = mmap(NULL, rounded(size) + slack, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	if (!slack)
		return memory;
	before = -(uintptr_t)memory % LARGE_PAGE;
	if (before)
		munmap(memory, before);
	munmap(memory + before + rounded(size), slack - before);
	/* Only advice: a kernel with no large pages refuses it. */
	madvise(memory + before, rounded(size), MADV_HUGEPAGE);
	return memory + before;
}

void table_memory_free(void *memory, size_t size)
{
	if (memory)
		munmap(memory, rounded(size));
}
