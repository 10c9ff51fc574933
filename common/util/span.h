/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/util/bytes.h"

/* Bytes in memory. A field past their end reads as zero, as one that an older writer lacked. */
struct span {
	const uint8_t *bytes;
	size_t size;
};

static inline struct span span_from(struct span span, uint64_t offset)
{
	return offset < span.size ? (struct span){ span.bytes + offset, span.size - offset }
				  : (struct span){ span.bytes, 0 };
}

static inline struct span span_first(struct span span, uint64_t size)
{
	return (struct span){ span.bytes, size < span.size ? size : span.size };
}

/* Up to the first NUL. */
static inline struct span span_text(struct span span)
{
	return span_first(span, strnlen((const char *)span.bytes, span.size));
}

static inline bool span_is(struct span span, const char *text)
{
	return span.size == strlen(text) && memcmp(span.bytes, text, span.size) == 0;
}

static inline uint32_t span_u32(struct span span, uint64_t offset)
{
	return span_from(span, offset).size >= 4 ? load_le32(span.bytes + offset) : 0;
}

static inline uint64_t span_u64(struct span span, uint64_t offset)
{
	return span_from(span, offset).size >= 8 ? load_le64(span.bytes + offset) : 0;
}
