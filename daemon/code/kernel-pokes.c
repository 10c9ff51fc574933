/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/code/kernel-pokes.h"

#include "common/format/history.h"
#include "common/util/file.h"
#include "daemon/hw/clock.h"

/* From the report to the write, and on to each CPU's next timestamp. */
#define SETTLING_TIME (20 * MICROSECOND)

enum { WORD = 4, PIECE = 4096, MAX_LOG_BYTES = 32 << 20 };

static void append(struct kernel_pokes *pokes, struct code_entry entry)
{
	entry.pid = PID_EVERY;
	pokes->has_failed |= !code_log_append(&pokes->log, &entry);
}

static void log_word(struct kernel_pokes *pokes, uint64_t address, uint32_t word, uint64_t since,
		     uint64_t time_ns)
{
	word = htole32(word);
	append(pokes, (struct code_entry){ since, 0, address, WORD, .kind = CODE_UNKNOWN });
	append(pokes, (struct code_entry){ time_ns, 0, address, WORD, .kind = CODE_BYTES,
					   .bytes = (const uint8_t *)&word });
}

static void forget_past(struct kernel_pokes *pokes, uint64_t time_ns)
{
	pokes->log.count = 0;
	hash_map_for_each(entry, &pokes->words)
		log_word(pokes, entry->key, entry->number, 0, time_ns);
}

static void change(struct kernel_pokes *pokes, uint64_t address, uint32_t word, uint64_t since,
		   uint64_t time_ns)
{
	struct hash_entry *entry;

	if (pokes->log.count > MAX_LOG_BYTES + 128 * pokes->words.count)
		forget_past(pokes, since);
	if ((entry = hash_map_put(&pokes->words, address, 0)))
		entry->number = word;
	pokes->has_failed |= !entry;
	log_word(pokes, address, word, since, time_ns);
}

void kernel_pokes_add(struct kernel_pokes *pokes, uint64_t address, uint32_t word, uint64_t time_ns)
{
	change(pokes, address, word, time_ns, time_ns + SETTLING_TIME);
}

void kernel_pokes_cover(struct kernel_pokes *pokes, enum code_kind kind, uint64_t address,
			uint64_t size, uint64_t time_ns)
{
	for (uint64_t at = 0; at < size && pokes->words.count; at += WORD)
		hash_map_remove(&pokes->words, address + at, 0);
	append(pokes, (struct code_entry){ time_ns, 0, address, size, .kind = kind });
}

static uint32_t expected_word(const struct kernel_pokes *pokes, uint64_t address,
			      const uint8_t *copied)
{
	const struct hash_entry *poked = hash_map_find(&pokes->words, address, 0);

	return poked ? poked->number : load_le32(copied);
}

static bool is_other_code(const uint8_t *old, const uint8_t *new, size_t size)
{
	size_t used = 0, differences = 0;

	for (size_t at = 0; at + WORD <= size; at += WORD) {
		used += load_le32(old + at) != 0;
		differences += load_le32(old + at) != load_le32(new + at);
	}
	return 2 * differences > used;
}

void kernel_pokes_check(struct kernel_pokes *pokes, const struct kcore *kcore,
			const struct code_file *copy, bool may_be_freed)
{
	uint64_t total = copy->fd < 0 ? 0 : copy->status.st_size, now = now_ns();
	uint8_t old[PIECE], new[PIECE];

	for (uint64_t done = 0; done < total; done += PIECE) {
		uint64_t address = copy->address + done;
		size_t size = MIN(PIECE, total - done);

		if (file_read_at(copy->fd, copy->path, old, size, done, NULL) < 0 ||
		    !kcore_read(kcore, address, new, size) || memcmp(old, new, size) == 0)
			continue;
		if (is_other_code(old, new, size)) {
			if (!may_be_freed)
				kernel_pokes_cover(pokes, CODE_UNKNOWN, address, size,
						   pokes->last_check);
			continue;
		}
		for (size_t at = 0; at + WORD <= size; at += WORD)
			if (load_le32(new + at) != expected_word(pokes, address + at, old + at))
				change(pokes, address + at, load_le32(new + at), pokes->last_check,
				       now);
	}
}

void kernel_pokes_free(struct kernel_pokes *pokes)
{
	array_free(&pokes->log);
	hash_map_free(&pokes->words);
}
