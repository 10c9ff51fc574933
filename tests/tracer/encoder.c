/* SPDX-License-Identifier: Apache-2.0 */
#include "encoder.h"

#include <string.h>

#include "formatter.h"

enum { MAX_ATOMS = 24 };

static struct formatter formatter;
static uint8_t trace_id;
static unsigned int cycle_threshold;
static uint64_t since_sync;

static void put(uint8_t byte)
{
	if (trace_id)
		formatter_put(&formatter, trace_id, byte);
	else
		putc_unlocked(byte, formatter.file);
	since_sync++;
}

static void put_count(uint64_t count)
{
	for (; count >> 7; count >>= 7)
		put(0x80 | (count & 0x7f));
	put(count);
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
	put(0x01); /* trace info: an INFO section, and perhaps a threshold */
	put(cycle_threshold ? 0x09 : 0x01);
	put(cycle_threshold != 0);
	if (cycle_threshold)
		put_count(cycle_threshold);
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
void put_timestamp(uint64_t time, unsigned int cycles)
{
	flush_atoms();
	put(0x02 | (cycle_threshold != 0));
	put_count(time);
	if (cycle_threshold)
		put_count(cycles);
}

/* TRCIDR0.COMMOPT is set, so these packets commit nothing. */
void put_cycle_count(unsigned int cycles)
{
	unsigned int excess = cycles - cycle_threshold;

	flush_atoms();
	if (excess < 4) {
		put(0x10 | excess);
	} else {
		put(excess < 16 ? 0x0c : 0x0e);
		put_count(excess);
	}
}

void put_commit(unsigned int count)
{
	flush_atoms();
	put(0x2d);
	put_count(count);
}

void put_mispredict(unsigned int cancelled)
{
	flush_atoms();
	put(cancelled ? 0x2f : 0x30);
	if (cancelled)
		put_count(cancelled);
}

uint64_t encoder_bytes_since_sync(void)
{
	return since_sync;
}

void encoder_start(FILE *file, uint8_t id, unsigned int threshold)
{
	formatter.file = file;
	trace_id = id;
	cycle_threshold = threshold;
}

void encoder_flush(void)
{
	flush_atoms();
	formatter_flush(&formatter);
}
