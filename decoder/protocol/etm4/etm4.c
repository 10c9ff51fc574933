/* SPDX-License-Identifier: Apache-2.0 */
/* The unit's registers, synchronisation, and the bulk parser. */
#include "decoder/protocol/etm4/etm4.h"

#include "common/util/bytes.h"
#include "decoder/isa/isa.h"
#include "decoder/protocol/etm4/fields.h"

enum {
	SYNC_ZEROS = 11,
	SYNC_END = 0x80,
	IGNORE_HEADER = 0x70,
	TIMESTAMP_HEADER = 0x02,

	LONGEST_TIMESTAMP_PACKET = 10, /* which no address packet exceeds */
};

static bool has_32bit_addresses(const struct cst_unit *unit)
{
	return BITS(unit->registers[CST_TRCIDR2], 4, 0) == 4;
}

/* Of the 32-bit profiles, only M has no context ID. */
static bool is_m_profile(const struct cst_unit *unit)
{
	if (unit->profile != CST_PROFILE_AUTO)
		return unit->profile == CST_PROFILE_M;
	return has_32bit_addresses(unit) && BITS(unit->registers[CST_TRCIDR2], 9, 5) == 0;
}

static uint8_t features_of(const struct cst_unit *unit)
{
	uint32_t config = unit->registers[CST_TRCCONFIGR], id0 = unit->registers[CST_TRCIDR0];

	return (unit->protocol == CST_PROTOCOL_ETE ? ETM4_ETE : 0) |
	       (BITS(id0, 16, 15) ? ETM4_Q_ELEMENTS : 0) |
	       (BIT(id0, 6) && BITS(config, 10, 8) ? ETM4_CONDITIONALS : 0) |
	       (BITS(id0, 4, 3) && BITS(config, 17, 16) ? ETM4_DATA_TRACE : 0) |
	       (is_m_profile(unit) ? ETM4_M_PROFILE : 0) | (BIT(id0, 29) ? 0 : ETM4_COUNTS_COMMIT) |
	       (BIT(id0, 30) ? 0 : ETM4_TRANSACTION_IS_P0);
}

/* A kernel at EL2 keeps the thread ID in CONTEXTIDR_EL2, which travels as a 32-bit VMID. */
static enum thread_id_source thread_id_of(const struct etm4 *etm, uint32_t config)
{
	bool has_context_id = BIT(config, 6), has_vmid = BIT(config, 7) && etm->vmid_size == 4;

	if (has_vmid && (BIT(config, 15) || etm->features & ETM4_ETE || !has_context_id))
		return THREAD_ID_VMID;
	return has_context_id ? THREAD_ID_CONTEXT : THREAD_ID_NONE;
}

static void init(void *state, const struct cst_unit *unit, struct flow_rules *rules)
{
	uint32_t config = unit->registers[CST_TRCCONFIGR], id0 = unit->registers[CST_TRCIDR0];
	uint32_t id2 = unit->registers[CST_TRCIDR2];
	struct etm4 *etm = state;

	etm->features = features_of(unit);
	etm->max_speculation = unit->registers[CST_TRCIDR8];
	etm->context_id_size = MIN(BITS(id2, 9, 5), 4);
	etm->vmid_size = MIN(BITS(id2, 14, 10), 4);
	etm->cycle_count_bits = MIN(12 + BITS(id2, 28, 25), 20);

	rules->max_speculation = etm->max_speculation;
	rules->waypoints = CLASS_BRANCH | CLASS_ISB | (BIT(id2, 31) ? CLASS_WAIT : 0) |
			   (etm->features & ETM4_ETE ? CLASS_TSTART : 0);
	rules->thread_id = thread_id_of(etm, config);
	/* perf writes the bit that it asked for, even where the unit has no return stack. */
	rules->has_return_stack = BIT(config, 12) && BIT(id0, 9);
	rules->has_timestamps = BIT(config, 11);
	rules->is_m_profile = etm->features & ETM4_M_PROFILE;
	rules->has_data_trace = BITS(id0, 2, 1) && BITS(config, 2, 1);
	rules->needs_context = !has_32bit_addresses(unit) && !rules->is_m_profile;
}

static bool skip(struct packet *packet, size_t size)
{
	*packet = (struct packet){
		.name = "unsynchronised", .size = size, .used = size, .is_skipped = true
	};
	return true;
}

static size_t count_zeros(const uint8_t *bytes, size_t size)
{
	size_t zeros = 0;

	while (zeros < size && !bytes[zeros])
		zeros++;
	return zeros;
}

static void lose_sync(struct etm4 *etm, element_list *elements)
{
	if (etm->phase != ETM4_SEEKING_SYNC)
		element_add_gap(elements, CST_GAP_BAD_PACKET,
				"a run of zeros that is no sync packet");
	etm->phase = ETM4_SEEKING_SYNC;
	etm->exception_number = etm->exception_flags = 0;
}

/* @bytes starts with a zero. */
static bool parse_zeros(struct etm4 *etm, const uint8_t *bytes, size_t size, struct packet *packet,
			element_list *elements)
{
	size_t zeros = count_zeros(bytes, size);
	bool was_in_sync = etm->phase >= ETM4_AWAITING_INFO;

	if (zeros > SYNC_ZEROS) {
		if (was_in_sync)
			etm->phase = ETM4_IN_ZEROS;
		return skip(packet, zeros - SYNC_ZEROS);
	}
	if (zeros == size)
		return false;
	if (was_in_sync && zeros == 1 && bytes[1] != SYNC_END)
		return etm4_parse_packet(etm, bytes, size, packet, elements);
	if (zeros < SYNC_ZEROS || bytes[zeros] != SYNC_END || etm->phase == ETM4_IN_ZEROS ||
	    etm->phase == ETM4_AWAITING_EXCEPTION_ADDRESS)
		lose_sync(etm, elements);
	/* A damaged packet can swallow the start of a sync, so in sync a short one will do. */
	if (bytes[zeros] != SYNC_END || (zeros < SYNC_ZEROS && !was_in_sync))
		return skip(packet, zeros + 1);
	if (etm->phase == ETM4_SEEKING_SYNC)
		etm->phase = ETM4_AWAITING_INFO;
	*packet = (struct packet){ .name = "a-sync", .size = zeros + 1, .used = zeros + 1 };
	return true;
}

/* The TRBE driver puts Ignore packets before the first sync on some cores. */
static bool skip_ignores(const uint8_t *bytes, size_t size, struct packet *packet)
{
	size_t count = 1;

	while (count < size && bytes[count] == IGNORE_HEADER)
		count++;
	skip(packet, count);
	packet->is_padding = true;
	return true;
}

static bool parse(void *state, const uint8_t *bytes, size_t size, struct packet *packet,
		  element_list *elements)
{
	struct etm4 *etm = state;
	const uint8_t *zero;

	if (!bytes[0])
		return parse_zeros(etm, bytes, size, packet, elements);
	if (etm->phase >= ETM4_AWAITING_INFO)
		return etm4_parse_packet(etm, bytes, size, packet, elements);
	if (bytes[0] == IGNORE_HEADER)
		return skip_ignores(bytes, size, packet);
	zero = memchr(bytes, 0, size);
	return skip(packet, zero ? (size_t)(zero - bytes) : size);
}

static ALWAYS_INLINE void copy_history(uint64_t *to, const uint64_t *from)
{
	to[0] = from[0];
	to[1] = from[1];
	to[2] = from[2];
}

static ALWAYS_INLINE struct element timestamp_element(uint64_t value)
{
	return (struct element){ .kind = ELEMENT_TIMESTAMP, .value = value };
}

/* Joins each run of atoms, and the address that ends it, into one element. */
static size_t parse_run(void *state, const uint8_t *bytes, size_t size,
			const struct thinning *thinning, element_list *elements)
{
	struct etm4 *etm = state;
	struct element *out = elements->items + elements->count;
	const uint8_t *at = bytes, *end;
	/* A copy that can stay in registers, since each address waits for the one before. */
	uint64_t history[] = { etm->history[0], etm->history[1], etm->history[2] };
	uint64_t atoms = 0;
	uint32_t count = 0;
	/* The first timestamp after any other packet is kept, and so is the last before one. */
	struct quiet_time quiet = { thinning->quiet.first, 0 };
	bool owes_time = false;

	if (etm->phase != ETM4_RUNNING || size < LONGEST_TIMESTAMP_PACKET)
		return 0;
	for (end = bytes + size - LONGEST_TIMESTAMP_PACKET; at <= end;) {
		unsigned int header = *at, address_size;
		uint64_t payload;

		if (header >= ETM4_FIRST_ATOM_HEADER) {
			const struct etm4_atoms *more = &etm4_atoms[header];

			atoms |= (uint64_t)more->bits << count;
			count += more->count;
			at++;
			if (UNLIKELY(count > MAX_ELEMENT_ATOMS - ETM4_MOST_PACKET_ATOMS)) {
				*out++ = (struct element){ .count = count, .atoms = atoms };
				atoms = count = 0;
			}
			continue;
		}
		/* As Linux sets a unit up, one can follow nearly every atom. */
		if (header == TIMESTAMP_HEADER) {
			at = etm4_take_timestamp(etm, at + 1);
			if (quiet_time_holds(quiet, etm->timestamp)) {
				owes_time = true;
				continue;
			}
			*out = (struct element){ .count = count, .atoms = atoms };
			out += count != 0;
			atoms = count = 0;
			*out++ = timestamp_element(etm->timestamp);
			owes_time = false;
			quiet.count = quiet_time_holds(thinning->quiet, etm->timestamp)
					      ? thinning->quiet.count
					      : 0;
			continue;
		}
		payload = load_le64(at + 1);
		address_size = etm4_address_size(header & 0xf, payload);
		if (UNLIKELY(header >> 4 != 9 || !address_size)) {
			/* Under speculation, a count can commit too. */
			bool is_count = etm4_is_short_count(header) && !etm->max_speculation;
			struct packet packet;

			if (!header || bytes + size - at < MAX_PACKET_SIZE)
				break;
			if (is_count && thinning->skips_cycles) {
				at += 2 - BIT(header, 4);
				continue;
			}
			*out = (struct element){ .count = count, .atoms = atoms };
			out += count != 0;
			atoms = count = 0;
			if (owes_time)
				*out++ = timestamp_element(etm->timestamp);
			owes_time = false;
			quiet.count = 0;
			if (is_count) {
				*out++ = (struct element){ .kind = ELEMENT_CYCLES,
							   .value = etm4_short_count(etm, at) };
				at += 2 - BIT(header, 4);
				continue;
			}
			elements->count = out - elements->items;
			copy_history(etm->history, history);
			etm4_parse_whole(etm, at, &packet, elements);
			copy_history(history, etm->history);
			out = elements->items + elements->count;
			at += packet.used;
			if (etm->phase != ETM4_RUNNING)
				break;
			continue;
		}
		*out = (struct element){ .count = count, .atoms = atoms };
		etm4_set_address(out++, etm4_take_address(history, header & 0xf, payload));
		atoms = count = 0;
		at += address_size;
	}
	if (count)
		*out++ = (struct element){ .count = count, .atoms = atoms };
	if (owes_time)
		*out++ = timestamp_element(etm->timestamp);
	copy_history(etm->history, history);
	elements->count = out - elements->items;
	return at - bytes;
}

size_t etm4_skim(struct etm4 *etm, const uint8_t *bytes, size_t size, bool passes_timestamps)
{
	const uint8_t *at = bytes;

	if (etm->phase != ETM4_RUNNING || size < MAX_PACKET_SIZE)
		return 0;
	for (const uint8_t *end = bytes + size - MAX_PACKET_SIZE; at <= end;) {
		if (*at >= ETM4_FIRST_ATOM_HEADER) {
			at++;
		} else if (*at == TIMESTAMP_HEADER && passes_timestamps) {
			at = etm4_take_timestamp(etm, at + 1);
		} else if (*at >> 4 == 9 && etm4_address_size(*at & 0xf, at[1])) {
			etm4_take_address(etm->history, *at & 0xf, load_le64(at + 1));
			at += etm4_address_size(*at & 0xf, at[1]);
		} else {
			break;
		}
	}
	return at - bytes;
}

static void flush(void *state, element_list *elements)
{
	const struct etm4 *etm = state;

	if (etm->phase == ETM4_AWAITING_EXCEPTION_ADDRESS)
		element_add_gap(elements, CST_GAP_TRUNCATED, "the trace ends inside an exception");
}

const struct protocol etm4_protocol = {
	.init = init,
	.parse = parse,
	.parse_run = parse_run,
	.flush = flush,
};
