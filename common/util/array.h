/* SPDX-License-Identifier: Apache-2.0 */
/* Growable arrays. A zeroed one is empty; growing moves the items. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY(type)                                                                                \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/* Makes room for @extra more items. False when memory runs out. */
#define array_reserve(array, extra)                                                                \
	((array)->capacity - (array)->count >= (size_t)(extra) ||                                  \
	 array_grow(&(array)->items, &(array)->capacity, (array)->count, (extra),                  \
		    sizeof(*(array)->items)))

/* Appends a zeroed item and gives its address, or NULL when memory runs out. */
#define array_push(array)                                                                          \
	((__typeof__((array)->items))(array_reserve(array, 1)                                      \
					      ? memset(&(array)->items[(array)->count++], 0,       \
						       sizeof(*(array)->items))                    \
					      : NULL))

/* Appends a copy of a value. False when memory runs out. */
#define array_append(array, ...)                                                                   \
	(array_reserve(array, 1) && ((array)->items[(array)->count++] = (__VA_ARGS__), true))

/* Grows to at least @size items, the new ones zeroed. False when memory runs out. */
#define array_extend_to(array, size)                                                               \
	((array)->count >= (size_t)(size) ||                                                       \
	 array_grow_zeroed(&(array)->items, &(array)->capacity, &(array)->count, (size),           \
			   sizeof(*(array)->items)))

#define array_for_each(item, array)                                                                \
	for (__typeof__((array)->items + 0) item = (array)->items;                                 \
	     item && item < (array)->items + (array)->count; item++)

#define array_sort(array, compare)                                                                 \
	((array)->count ? qsort((array)->items, (array)->count, sizeof(*(array)->items), compare)  \
			: (void)0)

#define array_free(array) (free((array)->items), (void)memset((array), 0, sizeof(*(array))))

bool array_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size);
bool array_grow_zeroed(void *items, size_t *capacity, size_t *count, size_t size, size_t item_size);
