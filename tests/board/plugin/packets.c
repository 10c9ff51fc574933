/* SPDX-License-Identifier: Apache-2.0 */
#include "packets.h"

#include <string.h>

#include "bus.h"
#include "etm-registers.h"
#include "trbe.h"

/* The T32 form of an address header is one higher. */
enum header {
	EXTENSION = 0x00,
	TRACE_INFO = 0x01,
	TIMESTAMP = 0x02,
	TRACE_ON = 0x04,
	EXCEPTION = 0x06,
	EXCEPTION_RETURNED = 0x07,
	CYCLES_FORMAT_2 = 0x0c,
	CYCLES_FORMAT_1 = 0x0e,
	CYCLES_FORMAT_3 = 0x10,
	ADDRESS_64_WITH_CONTEXT = 0x85,
	ADDRESS_EXACT = 0x90,
	ADDRESS_SHORT = 0x95,
	ADDRESS_32 = 0x9a,
	ADDRESS_64 = 0x9d,
	ATOMS_FORMAT_6 = 0xc0,
	ATOMS_FORMAT_2 = 0xd8,
	ATOMS_FORMAT_1 = 0xf6,
	ATOMS_FORMAT_3 = 0xf8,
};
enum { CONTEXT_64_BIT = 0x10, CONTEXT_NON_SECURE = 0x20, HAS_VMID = 0x40, HAS_CONTEXT_ID = 0x80 };
enum { EXTENSION_OVERFLOW = 0x05 };
enum { HAS_INFO = 1, HAS_THRESHOLD = 8, MORE = 0x80, MAX_ATOMS = 24, HISTORY_DEPTH = 3 };

static void put(struct encoder *encoder, uint8_t byte)
{
	if (encoder->discarding)
		return;
	encoder->bytes++;
	if (machine.has_ete)
		trbe_put(encoder->unit->cpu, byte);
	else
		bus_put(encoder->unit->cpu, byte);
}

/* Sends seven bits at a time, up to the highest one in @needed. */
static void put_groups(struct encoder *encoder, uint64_t value, uint64_t needed)
{
	for (; needed >> 7; needed >>= 7, value >>= 7)
		put(encoder, MORE | value);
	put(encoder, value & ~MORE);
}

void packets_flush_atoms(struct encoder *encoder)
{
	static const uint8_t headers[] = { 0, ATOMS_FORMAT_1, ATOMS_FORMAT_2, ATOMS_FORMAT_3 };

	while (encoder->atom_count) {
		unsigned taken = __builtin_ctz(~encoder->atoms), count = encoder->atom_count;

		if (taken >= 3 && count >= 4) {
			bool ends_not_taken = taken < count;

			count = taken + ends_not_taken;
			put(encoder, ATOMS_FORMAT_6 | ends_not_taken << 5 | (count - 4));
		} else {
			count = count < 3 ? count : 3;
			put(encoder, headers[count] | (encoder->atoms & ((1u << count) - 1)));
		}
		encoder->atoms >>= count;
		encoder->atom_count -= count;
	}
}

static void begin(struct encoder *encoder, uint8_t header)
{
	packets_flush_atoms(encoder);
	put(encoder, header);
}

void packets_atom(struct encoder *encoder, bool taken)
{
	encoder->atoms |= (uint32_t)taken << encoder->atom_count;
	if (++encoder->atom_count == MAX_ATOMS)
		packets_flush_atoms(encoder);
}

void packets_sync(struct encoder *encoder)
{
	bool counts_cycles = unit_has(encoder->unit, CONFIG_CYCLE_COUNTS);
	uint32_t threshold = REGISTER(encoder->unit, TRCCCCTLR);

	packets_flush_atoms(encoder);
	*encoder = (struct encoder){
		.unit = encoder->unit,
		.bytes = encoder->bytes,
		.bytes_at_sync = encoder->bytes,
	};
	for (int i = 0; i < 11; i++)
		put(encoder, EXTENSION);
	put(encoder, 0x80);
	put(encoder, TRACE_INFO);
	put(encoder, HAS_INFO | (counts_cycles ? HAS_THRESHOLD : 0));
	put(encoder, counts_cycles);
	if (counts_cycles)
		put_groups(encoder, threshold, threshold);
}

void packets_overflow(struct encoder *encoder)
{
	begin(encoder, EXTENSION);
	put(encoder, EXTENSION_OVERFLOW);
	encoder->discarding = true;
}

void packets_trace_on(struct encoder *encoder)
{
	begin(encoder, TRACE_ON);
}

static unsigned alignment_bits(struct location target)
{
	return target.isa == ISA_T32 ? 1 : 2;
}

static void put_long(struct encoder *encoder, uint8_t header, struct location target, unsigned size)
{
	bool t32 = target.isa == ISA_T32;

	begin(encoder, header + t32);
	put(encoder, target.address >> alignment_bits(target) & 0x7f);
	put(encoder, t32 ? target.address >> 8 : target.address >> 9 & 0x7f);
	for (unsigned i = 2; i < size; i++)
		put(encoder, target.address >> 8 * i);
}

static void put_compressed(struct encoder *encoder, struct location target)
{
	uint64_t changed = target.address ^ encoder->history[0].address;
	unsigned low = alignment_bits(target), high = low + 7;

	if (changed >> 32) {
		put_long(encoder, ADDRESS_64, target, 8);
	} else if (changed >> (high + 8)) {
		put_long(encoder, ADDRESS_32, target, 4);
	} else {
		begin(encoder, ADDRESS_SHORT + (target.isa == ISA_T32));
		put(encoder, (target.address >> low & 0x7f) | (changed >> high ? MORE : 0));
		if (changed >> high)
			put(encoder, target.address >> high);
	}
}

static void remember(struct encoder *encoder, struct location target)
{
	memmove(encoder->history + 1, encoder->history, (HISTORY_DEPTH - 1) * sizeof(target));
	encoder->history[0] = target;
}

void packets_address(struct encoder *encoder, struct location target)
{
	unsigned age = 0;

	while (age < HISTORY_DEPTH && !same_location(encoder->history[age], target))
		age++;
	if (age < HISTORY_DEPTH)
		begin(encoder, ADDRESS_EXACT | age);
	else
		put_compressed(encoder, target);
	remember(encoder, target);
}

static void put_word(struct encoder *encoder, uint32_t word)
{
	for (int i = 0; i < 4; i++)
		put(encoder, word >> 8 * i);
}

/* A kernel at EL2 writes the thread's ID to CONTEXTIDR_EL2, which an ETE traces as the VMID. */
void packets_address_with_context(struct encoder *encoder, struct location target,
				  uint32_t context_id)
{
	bool has_vmid = unit_has(encoder->unit, CONFIG_VMID);
	bool has_context_id = unit_has(encoder->unit, CONFIG_CONTEXT_ID);

	put_long(encoder, ADDRESS_64_WITH_CONTEXT, target, 8);
	put(encoder, target.level | CONTEXT_NON_SECURE |
			     (target.isa == ISA_A64 ? CONTEXT_64_BIT : 0) |
			     (has_vmid ? HAS_VMID : 0) | (has_context_id ? HAS_CONTEXT_ID : 0));
	if (has_vmid && machine.has_ete)
		put_word(encoder,
			 REGISTER(encoder->unit, TRFCR) & TRFCR_SHOWS_VMID ? context_id : 0);
	else if (has_vmid)
		put(encoder, 0);
	if (has_context_id)
		put_word(encoder, machine.has_ete ? 0 : context_id);
	remember(encoder, target);
}

void packets_exception(struct encoder *encoder, unsigned number, struct location resume)
{
	begin(encoder, EXCEPTION);
	put(encoder, number << 1 | 1);
	packets_address(encoder, resume);
}

void packets_exception_return(struct encoder *encoder)
{
	if (!machine.has_ete)
		begin(encoder, EXCEPTION_RETURNED);
}

void packets_timestamp(struct encoder *encoder, uint64_t time, unsigned cycles)
{
	bool counts_cycles = unit_has(encoder->unit, CONFIG_CYCLE_COUNTS);

	begin(encoder, TIMESTAMP | counts_cycles);
	put_groups(encoder, time, time ^ encoder->timestamp);
	encoder->timestamp = time;
	if (counts_cycles)
		put_groups(encoder, cycles, cycles);
}

/* TRCIDR0.COMMOPT is set, so these packets commit nothing. */
void packets_cycle_count(struct encoder *encoder, unsigned above_threshold)
{
	if (above_threshold < 4) {
		begin(encoder, CYCLES_FORMAT_3 | above_threshold);
	} else if (above_threshold < 16) {
		begin(encoder, CYCLES_FORMAT_2);
		put(encoder, above_threshold);
	} else {
		begin(encoder, CYCLES_FORMAT_1);
		put_groups(encoder, above_threshold, above_threshold);
	}
}
