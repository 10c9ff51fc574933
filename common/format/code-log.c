/* SPDX-License-Identifier: Apache-2.0 */
#include "common/format/code-log.h"

#include "common/format/history.h"

enum { HEADER_SIZE = 40 };

static uint64_t body_size(const struct code_entry *entry)
{
	return code_kind_has_bytes(entry->kind) ? entry->size : 0;
}

bool code_log_append(code_log *log, const struct code_entry *entry)
{
	const uint64_t header[] = { htole64(entry->time_ns), htole64(entry->since),
				    htole64(entry->address), htole64(entry->size),
				    htole64((uint64_t)entry->kind << 32 | (uint32_t)entry->pid) };
	size_t size = body_size(entry);

	if (!array_reserve(log, HEADER_SIZE + size))
		return false;
	memcpy(log->items + log->count, header, HEADER_SIZE);
	if (size)
		memcpy(log->items + log->count + HEADER_SIZE, entry->bytes, size);
	log->count += HEADER_SIZE + size;
	return true;
}

bool code_log_next(struct span *rest, struct code_entry *entry)
{
	struct span body = span_from(*rest, HEADER_SIZE);

	if (rest->size < HEADER_SIZE || span_u32(*rest, 36) >= CODE_KIND_COUNT)
		return false;
	*entry = (struct code_entry){ .time_ns = span_u64(*rest, 0),
				      .since = span_u64(*rest, 8),
				      .address = span_u64(*rest, 16),
				      .size = span_u64(*rest, 24),
				      .pid = (int32_t)span_u32(*rest, 32),
				      .kind = span_u32(*rest, 36),
				      .bytes = body.bytes };
	if (body_size(entry) > body.size || entry->size > UINT64_MAX - entry->address ||
	    entry->since > entry->time_ns || entry->pid < PID_EVERY)
		return false;
	*rest = span_from(body, body_size(entry));
	return true;
}
