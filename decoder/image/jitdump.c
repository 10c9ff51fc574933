/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/jitdump.h"

#include <elf.h>

enum {
	MAGIC = 0x4a695444,
	HEADER_SIZE = 40,
	FLAG_COUNTER_TIMES = 1,
	PREFIX_SIZE = 16, /* of each record: its type, size and time */
	RECORD_LOAD = 0,
	RECORD_MOVE = 1,
	LOAD_NAME_OFFSET = 56,
	MOVE_SIZE = 64,
};

bool jitdump_open(struct jitdump *dump, struct span file)
{
	uint32_t machine = span_u32(file, 12);

	*dump = (struct jitdump){ .file = file,
				  .next = span_u32(file, 8),
				  .has_clock_times = !(span_u64(file, 32) & FLAG_COUNTER_TIMES) };
	return span_u32(file, 0) == MAGIC && dump->next >= HEADER_SIZE && dump->next <= file.size &&
	       (machine == EM_AARCH64 || machine == EM_ARM);
}

static struct span record_at(const struct jitdump *dump, uint64_t offset)
{
	struct span rest = span_from(dump->file, offset);
	uint32_t size = span_u32(rest, 4);

	return span_first(rest, size >= PREFIX_SIZE && size <= rest.size ? size : 0);
}

/* The code follows the name, and some compilers pad the record after it. */
static bool parse_load(const struct jitdump *dump, struct span record, struct jit_load *load)
{
	struct span name = span_text(span_from(record, LOAD_NAME_OFFSET));
	struct span code = span_from(record, LOAD_NAME_OFFSET + name.size + 1ULL);

	*load = (struct jit_load){ span_u64(record, 8), span_u64(record, 32), span_u64(record, 40),
				   code.bytes - dump->file.bytes, (const char *)name.bytes };
	return load->size && load->size <= code.size;
}

static bool take_load(struct jitdump *dump, struct span record, struct jit_load *load)
{
	struct hash_entry *entry;

	if (!parse_load(dump, record, load))
		return false;
	if ((entry = hash_map_put(&dump->loads, span_u64(record, 48), 0)))
		entry->number = record.bytes - dump->file.bytes;
	return true;
}

static bool take_move(const struct jitdump *dump, struct span record, struct jit_load *load)
{
	const struct hash_entry *entry = hash_map_find(&dump->loads, span_u64(record, 56), 0);

	if (record.size < MOVE_SIZE || !entry ||
	    !parse_load(dump, record_at(dump, entry->number), load))
		return false;
	load->time_ns = span_u64(record, 8);
	load->address = span_u64(record, 40);
	return true;
}

bool jitdump_next(struct jitdump *dump, struct jit_load *load)
{
	for (struct span record; (record = record_at(dump, dump->next)).size;) {
		uint32_t type = span_u32(record, 0);

		dump->next += record.size;
		if (((type == RECORD_LOAD && take_load(dump, record, load)) ||
		     (type == RECORD_MOVE && take_move(dump, record, load))) &&
		    load->size <= UINT64_MAX - load->address)
			return true;
	}
	return false;
}

void jitdump_close(struct jitdump *dump)
{
	hash_map_free(&dump->loads);
}
