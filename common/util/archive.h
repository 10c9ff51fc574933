/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Packs values into bytes, or unpacks them, with the same calls: one function describes a structure
 * for both directions. Each call takes the value to write, and returns the value that stands there.
 */
#pragma once

#include "common/util/array.h"
#include "common/util/dwarf-cursor.h"

/* A zeroed one writes. A failure sticks, and what is read after it is zero. */
struct archive {
	ARRAY(uint8_t) written;
	struct dwarf_cursor unread;
	bool is_reading, has_failed;
};

static inline struct archive archive_to_read(const uint8_t *bytes, size_t size)
{
	return (struct archive){ .unread = { .at = bytes, .end = bytes + size },
				 .is_reading = true };
}

uint64_t archive_number(struct archive *archive, uint64_t value);
/* The length of a list whose items take a byte or more each. */
size_t archive_count(struct archive *archive, size_t count);
/* What these two read lies within the archive's bytes. @text may be NULL. */
const uint8_t *archive_bytes(struct archive *archive, const uint8_t *bytes, size_t *size);
const char *archive_text(struct archive *archive, const char *text);

#define ARCHIVE(archive, lvalue) ((lvalue) = archive_number(archive, lvalue))
/* For a value that is often -1, or UINT64_MAX. */
#define ARCHIVE_OR_NONE(archive, lvalue)                                                           \
	((lvalue) = archive_number(archive, (uint64_t)(lvalue) + 1) - 1)
/* The count of an array. Reading into an empty one gives it that many zeroed items. */
#define ARCHIVE_LENGTH(archive, array)                                                             \
	({                                                                                         \
		size_t length_ = archive_count(archive, (array)->count);                           \
		(archive)->has_failed |= !array_extend_to(array, length_);                         \
	})
