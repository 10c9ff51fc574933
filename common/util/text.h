/* SPDX-License-Identifier: Apache-2.0 */
/* Values as users type them. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/util/macros.h"

/* A new string, or NULL when memory runs out. */
PRINTF_LIKE(1, 2) char *text_format(const char *format, ...);
PRINTF_LIKE(1, 0) char *text_vformat(const char *format, va_list arguments);

/* Decimal, or hexadecimal after 0x. A leading zero does not mean octal. */
bool text_to_number(const char *text, uint64_t *number);
/* Bytes, such as 4096, 64K, 1.5M, 2GiB or "16 MB". Every unit is a power of 1024. */
bool text_to_size(const char *text, uint64_t *bytes);
/* Such as 2ms, 1.5s, 10m or 1h. A bare number is seconds. */
bool text_to_duration(const char *text, uint64_t *nanoseconds);

/*
 * Reads the next item of a list such as "0, 2-5". *@list becomes NULL after the last one. False
 * when the item is neither a number nor a rising range.
 */
bool text_next_range(const char **list, uint64_t *first, uint64_t *last);

/* Finds the likeliest intended word: zero it, set @typed, and offer every candidate. */
struct suggestion {
	const char *typed;
	const char *best; /* NULL while nothing is close */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
