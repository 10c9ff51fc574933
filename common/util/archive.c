/* SPDX-License-Identifier: Apache-2.0 */
#include "common/util/archive.h"

enum { LONGEST_NUMBER = 10 };

uint64_t archive_number(struct archive *archive, uint64_t value)
{
	uint64_t rest = value;

	if (archive->is_reading) {
		archive->has_failed |= archive->unread.at == archive->unread.end;
		return archive->has_failed ? 0 : cursor_leb128(&archive->unread);
	}
	archive->has_failed |= !array_reserve(&archive->written, LONGEST_NUMBER);
	for (bool has_more = !archive->has_failed; has_more; rest >>= 7) {
		has_more = rest >> 7;
		archive->written.items[archive->written.count++] = (rest & 0x7f) | has_more << 7;
	}
	return value;
}

size_t archive_count(struct archive *archive, size_t count)
{
	uint64_t found = archive_number(archive, count);

	if (!archive->is_reading || found <= (uint64_t)(archive->unread.end - archive->unread.at))
		return found;
	archive->has_failed = true;
	return 0;
}

const uint8_t *archive_bytes(struct archive *archive, const uint8_t *bytes, size_t *size)
{
	*size = archive_count(archive, *size);
	if (archive->is_reading)
		return cursor_take(&archive->unread, *size).at;
	archive->has_failed |= !array_reserve(&archive->written, *size);
	if (bytes && *size && !archive->has_failed) {
		memcpy(archive->written.items + archive->written.count, bytes, *size);
		archive->written.count += *size;
	}
	return bytes;
}

const char *archive_text(struct archive *archive, const char *text)
{
	size_t size = text ? strlen(text) + 1 : 0;

	text = (const char *)archive_bytes(archive, (const uint8_t *)text, &size);
	return size && !text[size - 1] ? text : NULL;
}
