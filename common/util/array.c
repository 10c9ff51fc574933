/* SPDX-License-Identifier: Apache-2.0 */
#include "common/util/array.h"

#include "common/util/macros.h"

/* @items is the address of a pointer of any type, hence the copies in and out. */
bool array_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size)
{
	size_t wanted;
	void *memory;

	if (__builtin_add_overflow(count, extra, &wanted))
		return false;
	wanted = MAX(wanted, *capacity + *capacity / 2 + 8);
	memcpy(&memory, items, sizeof(memory));
	memory = reallocarray(memory, wanted, item_size);
	if (!memory)
		return false;
	memcpy(items, &memory, sizeof(memory));
	*capacity = wanted;
	return true;
}

bool array_grow_zeroed(void *items, size_t *capacity, size_t *count, size_t size, size_t item_size)
{
	char *memory;

	if (size > *capacity && !array_grow(items, capacity, *count, size - *count, item_size))
		return false;
	memcpy(&memory, items, sizeof(memory));
	memset(memory + *count * item_size, 0, (size - *count) * item_size);
	*count = size;
	return true;
}
