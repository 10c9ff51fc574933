/* SPDX-License-Identifier: Apache-2.0 */
#include "encoder.h"

#include <string.h>

enum { SYNC_PERIOD = 4096, MAX_ATOMS = 24 };

/* Formatter: 15 slots and a byte of low bits; the ID is restated every eighth frame. */
static FILE *trace_file;
static uint8_t trace_id, frame[16];
static unsigned int slot, frames, since_sync;

static void put_slot(uint8_t byte, bool is_id)
{
	if (is_id) {
		frame[slot] = byte << 1 | 1;
	} else if (slot % 2 == 0) {
		frame[slot] = byte & 0xfe;
		frame[15] |= (byte & 1) << slot / 2;
	} else {
		frame[slot] = byte;
	}
	if (++slot == 15) {
		fwrite_unlocked(frame, 1, sizeof(frame), trace_file);
		frame[15] = slot = 0;
		frames++;
	}
}

static void put(uint8_t byte)
{
	if (slot == 0 && frames % 8 == 0)
		put_slot(trace_id, true);
	put_slot(byte, false);
	since_sync++;
}

/* Ends the last frame under the null ID; an ID in an even slot may take effect one byte late. */
static void pad_frame(void)
{
	if (slot % 2 == 1) {
		uint8_t last = (frame[slot - 1] & 0xfe) | (frame[15] >> slot / 2 & 1);

		frame[--slot] = 1;
		frame[15] |= 1 << slot / 2;
		slot++;
		put_slot(last, false);
	} else if (slot != 0) {
		put_slot(0, true);
	}
	while (slot != 0)
		put_slot(0, false);
}

/* Atoms wait here, oldest in bit 0, until a packet can be chosen for them. */
static uint32_t atoms;
static unsigned int atom_count;

static void put_atom_packet(void)
{
	static const struct {
		uint8_t count, bits, header;
	} fixed[] = {
		{ 5, 0x1e, 0xf5 }, { 5, 0x00, 0xd5 }, { 5, 0x0a, 0xd6 }, { 5, 0x15, 0xd7 },
		{ 4, 0x0e, 0xdc }, { 4, 0x00, 0xdd }, { 4, 0x0a, 0xde }, { 4, 0x05, 0xdf },
	};
	unsigned int taken = __builtin_ctz(~atoms), used = 0;

	if (taken >= 3 && atom_count >= 4) {
		used = taken < atom_count ? taken + 1 : taken;
		put(0xc0 | (used > taken) << 5 | (used - 4));
	}
	for (size_t i = 0; !used && i < sizeof(fixed) / sizeof(*fixed); i++) {
		if (atom_count >= fixed[i].count &&
		    (atoms & ((1u << fixed[i].count) - 1)) == fixed[i].bits) {
			used = fixed[i].count;
			put(fixed[i].header);
		}
	}
	if (!used) {
		used = atom_count < 3 ? atom_count : 3;
		put((uint8_t[]){ 0, 0xf6, 0xd8, 0xf8 }[used] | (atoms & ((1u << used) - 1)));
	}
	atoms >>= used;
	atom_count -= used;
}

void put_atom(bool taken)
{
	atoms |= (uint32_t)taken << atom_count;
	if (++atom_count == MAX_ATOMS)
		put_atom_packet();
}

static void flush_atoms(void)
{
	while (atom_count)
		put_atom_packet();
}

static uint64_t history[3];

static void remember(uint64_t address)
{
	history[2] = history[1];
	history[1] = history[0];
	history[0] = address;
}

static void put_long_address(uint8_t header, uint64_t address, unsigned int bits)
{
	put(header);
	put(address >> 2 & 0x7f);
	put(address >> 9 & 0x7f);
	for (unsigned int shift = 16; shift < bits; shift += 8)
		put(address >> shift);
}

void put_address(uint64_t address)
{
	uint64_t changed = address ^ history[0];
	unsigned int match = 0;

	flush_atoms();
	while (match < 3 && history[match] != address)
		match++;
	if (match < 3) {
		put(0x90 | match);
	} else if (changed >> 17 == 0) {
		put(0x95);
		put((address >> 2 & 0x7f) | (changed >> 9 != 0) << 7);
		if (changed >> 9)
			put(address >> 9);
	} else if (changed >> 32 == 0) {
		put_long_address(0x9a, address, 32);
	} else {
		put_long_address(0x9d, address, 64);
	}
	remember(address);
}

void put_address_with_context(uint64_t address)
{
	put_long_address(0x85, address, 64);
	put(0x30); /* EL0, AArch64, non-secure */
	remember(address);
}

void put_sync(void)
{
	flush_atoms();
	for (int i = 0; i < 11; i++)
		put(0);
	put(0x80);
	put(0x01); /* trace info, with an empty INFO section */
	put(0x01);
	put(0x00);
	memset(history, 0, sizeof(history));
	since_sync = 0;
}

void put_syscall(uint64_t return_address)
{
	flush_atoms();
	put(0x06);
	put(2 << 1 | 1); /* a call exception; the return address follows */
	put_address(return_address);
}

void put_trace_on(void)
{
	put(0x04);
}

/* Bits above those sent keep their value, and time only grows. */
void put_timestamp(uint64_t time)
{
	flush_atoms();
	put(0x02);
	for (; time >> 7; time >>= 7)
		put(0x80 | (time & 0x7f));
	put(time);
}

bool encoder_needs_sync(void)
{
	return since_sync >= SYNC_PERIOD;
}

void encoder_start(FILE *file, uint8_t id)
{
	trace_file = file;
	trace_id = id;
}

void encoder_finish(void)
{
	flush_atoms();
	pad_frame();
}
