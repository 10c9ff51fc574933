/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/protocol/sync.h"

enum { SYNC_ZEROS = 5, SYNC_END = 0x80 };

enum alignment read_alignment(struct byte_reader *reader, struct packet *packet)
{
	const uint8_t *bytes = reader->bytes;
	size_t limit = MIN(reader->size, MAX_PACKET_SIZE);
	size_t zeros = 0;

	while (zeros < limit && !bytes[zeros])
		zeros++;
	if (zeros > SYNC_ZEROS) {
		reader->used = zeros - SYNC_ZEROS;
		packet->name = "padding";
		packet->is_skipped = true;
		return ALIGNMENT_PADDING;
	}
	if (zeros == reader->size || (zeros == SYNC_ZEROS && bytes[zeros] == SYNC_END)) {
		reader->used = SYNC_ZEROS + 1;
		packet->name = "a-sync";
		return ALIGNMENT_FOUND;
	}
	packet->name = "unsynchronised";
	packet->is_skipped = true;
	if (zeros && bytes[zeros] == SYNC_END) {
		reader->used = zeros + 1;
		return ALIGNMENT_SHORT;
	}
	reader->used = zeros ? zeros : strnlen((const char *)bytes, limit);
	return ALIGNMENT_OTHER;
}
