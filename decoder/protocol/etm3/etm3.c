/* SPDX-License-Identifier: Apache-2.0 */
/*
 * ETMv3: an atom for every instruction. An exception can take the last one back, so to the
 * follower this is speculative trace with a depth of one.
 */
#include "decoder/protocol/etm3/run.h"

enum {
	ETMCR_COPROCESSOR_TRANSFERS = 1 << 1,
	ETMCR_DATA_VALUES = 1 << 2,
	ETMCR_DATA_ADDRESSES = 1 << 3,
	ETMCR_DATA_ONLY = 1 << 20,
	ETMIDR_WHOLE_THUMB = 1 << 18,
	ETMIDR_SECURITY = 1 << 19,
	ETMIDR_SHORT_EXCEPTIONS = 1 << 20,

	HEADER_I_SYNC_WITH_CYCLES = 0x70,
};

static void etm3_init(void *opaque, const struct cst_unit *unit, struct flow_rules *rules)
{
	struct etm3_config *config = &((struct etm3 *)opaque)->config;
	uint32_t control = unit->registers[CST_ETMCR];
	uint32_t id = unit->registers[CST_ETMIDR];

	etm3_init_shared(opaque, unit, rules);
	config->has_short_exceptions = id & ETMIDR_SHORT_EXCEPTIONS && BITS(id, 7, 4) >= 4;
	/* No register names the profile. Of Arm's units, only those for Cortex-M look like this. */
	config->is_m_profile = unit->profile == CST_PROFILE_AUTO
				       ? config->has_short_exceptions && !(id & ETMIDR_SECURITY)
				       : unit->profile == CST_PROFILE_M;
	config->splits_thumb = id && !(id & ETMIDR_WHOLE_THUMB);
	config->has_data_addresses = control & ETMCR_DATA_ADDRESSES;
	config->has_data_packets =
		control & (ETMCR_COPROCESSOR_TRANSFERS | ETMCR_DATA_VALUES | ETMCR_DATA_ADDRESSES);
	config->is_data_only = control & ETMCR_DATA_ONLY;

	rules->max_speculation = 1;
	rules->waypoints = UINT8_MAX;
	rules->is_m_profile = config->is_m_profile;
	rules->has_data_trace =
		control & (ETMCR_DATA_VALUES | ETMCR_DATA_ADDRESSES | ETMCR_DATA_ONLY);
}

struct p_header {
	uint32_t atoms;
	uint8_t count, cycles;
	bool is_valid;
};

/* clang-format off */
#define EIGHT(row, ...) row(0, __VA_ARGS__), row(1, __VA_ARGS__), row(2, __VA_ARGS__), \
	row(3, __VA_ARGS__), row(4, __VA_ARGS__), row(5, __VA_ARGS__), row(6, __VA_ARGS__), \
	row(7, __VA_ARGS__)
/* @n instructions and @more ran, and then @failed, which is 0 or 1, failed its condition. */
#define RUN(n, more, failed) \
	[0x80 | (failed) << 6 | ((n) + (more)) << 2] = \
		{ (1 << ((n) + (more))) - 1, (n) + (more) + (failed), 0, true }
/* The same with a cycle for each. With none, it is ETMv3.0's way to send one idle cycle. */
#define TIMED_RUN(n, failed) \
	[0x80 | (failed) << 6 | (n) << 2] = \
		{ (1 << (n)) - 1, (n) + (failed), MAX((n) + (failed), 1), true }
#define WAIT(n, ran) [0xa0 | (ran) << 6 | (n) << 2] = { ran, ran, (n) + 1, true }
#define PAIRS(cycles) [0x82] = { 3, 2, cycles, true }, [0x86] = { 1, 2, cycles, true }, \
	[0x8a] = { 2, 2, cycles, true }, [0x8e] = { 0, 2, cycles, true }

static const struct p_header plain_p_headers[256] = {
	EIGHT(RUN, 0, 0), EIGHT(RUN, 8, 0), EIGHT(RUN, 0, 1), EIGHT(RUN, 8, 1), PAIRS(0),
};

static const struct p_header timed_p_headers[256] = {
	EIGHT(TIMED_RUN, 0), EIGHT(TIMED_RUN, 1), EIGHT(WAIT, 0), EIGHT(WAIT, 1), PAIRS(1),
	[0x92] = { 1, 1, 0, true }, [0x96] = { 0, 1, 0, true },
};
/* clang-format on */

/*
 * Idle cycles wait for the instruction that ends them, so that it has one count. Whether this
 * header is such a one is unpredictable, so both elements are written, and then kept or not.
 */
static ALWAYS_INLINE void add_timed_p_header(struct etm3 *state, struct p_header header,
					     element_list *elements)
{
	size_t first = elements->count;
	uint64_t has_atoms = header.count != 0;

	state->idle_cycles += header.cycles;
	add_atoms(elements, (struct atoms){ header.atoms, header.count });
	add_cycles(elements, state->idle_cycles);
	elements->count = first + has_atoms + (has_atoms & (state->idle_cycles != 0));
	state->idle_cycles &= has_atoms - 1;
}

static const char *parse_p_header(struct etm3_parse *parse, uint8_t byte)
{
	struct etm3 *state = parse->state;
	struct p_header header =
		(state->config.is_cycle_accurate ? timed_p_headers : plain_p_headers)[byte];

	if (!header.is_valid)
		return NULL;
	add_timed_p_header(state, header, parse->elements);
	state->can_cancel |= header.count != 0;
	if (state->config.is_listing)
		etm3_end_idling(state, parse->elements);
	return "p-header";
}

static const char *parse_branch(struct etm3_parse *parse, uint8_t header)
{
	struct etm3 *state = parse->state;
	struct branch branch = read_branch(state, &parse->reader, header);
	struct etm3_exception exception;

	if (branch.form == BRANCH_BAD)
		return NULL;
	etm3_move_to(state, branch);
	if (branch.form == BRANCH_PLAIN) {
		etm3_add_address(parse);
		return "branch";
	}
	exception = etm3_read_exception(parse, branch);
	if (exception.cancels && state->can_cancel) {
		element_add(parse->elements, ELEMENT_CANCEL)->number = 1;
		state->can_cancel = false;
	}
	etm3_commit(state, parse->elements);
	etm3_add_exception(parse, exception.number);
	return "branch-exception";
}

static uint64_t read_cycles(struct byte_reader *reader)
{
	uint64_t cycles = read_update(reader, 32, 0);

	return cycles ? cycles : CST_CYCLES_UNKNOWN; /* the counter overflowed */
}

static const char *parse_i_sync(struct etm3_parse *parse, bool has_cycles)
{
	struct etm3 *state = parse->state;
	struct byte_reader *reader = &parse->reader;
	struct i_sync sync = { .has_cycles = has_cycles };

	if (has_cycles)
		sync.cycles = read_cycles(reader);
	sync.context_id = read_little_endian(reader, state->config.context_id_size);
	sync.information = read_byte(reader);
	if (!state->config.is_data_only)
		sync.address = read_little_endian(reader, 4);
	etm3_apply_i_sync(parse, &sync);
	if (BIT(sync.information, 4)) {
		state->instruction_set = ETM3_JAZELLE;
		state->address = sync.address;
	}
	/* That was the address of a load or store still in progress. The current one follows. */
	if (BIT(sync.information, 7) && !state->config.is_data_only)
		etm3_move_to(state, read_branch(state, reader, read_byte(reader)));
	etm3_add_address(parse);
	return has_cycles ? "i-sync-cycles" : "i-sync";
}

/* On the M profile, tail-chaining cancels the return but not the instruction that began it. */
static const char *parse_m_exception_return(struct etm3_parse *parse)
{
	element_add(parse->elements, ELEMENT_EXCEPTION_RETURN)->flags = ELEMENT_IS_P0;
	parse->state->can_cancel = true;
	return "exception-return";
}

static const char *skip_data(struct etm3_parse *parse, const char *name, bool has_address,
			     unsigned int size_code)
{
	if (has_address && parse->state->config.has_data_addresses)
		read_update(&parse->reader, 32, 0);
	if (size_code) {
		parse->packet->label = "value";
		parse->packet->value = read_little_endian(&parse->reader, 1U << (size_code - 1));
	}
	return name;
}

/* Data trace is not decoded, but the instruction trace around it is. */
static const char *parse_data(struct etm3_parse *parse, uint8_t header)
{
	if (header == 0x50)
		return "store-failed";
	if (header == 0x62)
		return "data-suppressed";
	if ((header & 0xd3) == 0x02)
		return skip_data(parse, "data", BIT(header, 5), BITS(header, 3, 2));
	if ((header & 0x93) == 0x00 && header & 0x60)
		return skip_data(parse, "late-data", false, BITS(header, 3, 2));
	if ((header & 0xd3) == 0x50)
		return skip_data(parse, "data-placeholder", BIT(header, 5), 0);
	if ((header & 0xef) == 0x6a)
		return skip_data(parse, "value-not-traced", BIT(header, 4), 0);
	return NULL;
}

static const char *parse_body(struct etm3_parse *parse, uint8_t header)
{
	const struct etm3_config *config = &parse->state->config;
	const char *name;

	if (is_branch_header(header))
		return parse_branch(parse, header);
	if (is_atom_header(header))
		return parse_p_header(parse, header);
	etm3_end_idling(parse->state, parse->elements);
	if (header == HEADER_I_SYNC || header == HEADER_I_SYNC_WITH_CYCLES)
		return parse_i_sync(parse, header == HEADER_I_SYNC_WITH_CYCLES);
	if (header == HEADER_EXCEPTION_RETURN && config->is_m_profile)
		return parse_m_exception_return(parse);
	if (header == 0x7e)
		return "exception-entry"; /* it only orders data transfers */
	if (header == 0x04) {
		add_cycles(parse->elements, read_cycles(&parse->reader));
		return "cycle-count";
	}
	name = etm3_parse_shared(parse, header);
	return name || !config->has_data_packets ? name : parse_data(parse, header);
}

static bool etm3_parse(void *state, const uint8_t *bytes, size_t size, struct packet *packet,
		       element_list *elements)
{
	return etm3_parse_packet(state, bytes, size, packet, elements, parse_body);
}

static ALWAYS_INLINE bool step(struct etm3_run *run, uint8_t byte, bool is_timed)
{
	struct p_header header = (is_timed ? timed_p_headers : plain_p_headers)[byte];

	if (!header.is_valid)
		return is_branch_header(byte) && run_branch(run, byte, (struct atoms){ 0 });
	if (is_timed)
		add_timed_p_header(&run->state, header, &run->elements);
	else
		run_add_atoms(run, (struct atoms){ header.atoms, header.count });
	run->state.can_cancel |= header.count != 0;
	return true;
}

static size_t parse_run(void *opaque, const uint8_t *bytes, size_t size,
			UNUSED const struct thinning *thinning, element_list *elements)
{
	struct etm3 *state = opaque;

	if (state->config.is_cycle_accurate)
		return etm3_parse_run(state, bytes, size, elements, true, step);
	return etm3_parse_run(state, bytes, size, elements, false, step);
}

static void etm3_flush(void *state, element_list *elements)
{
	etm3_commit(state, elements);
}

static void prepare_listing(void *state)
{
	((struct etm3 *)state)->config.is_listing = true;
}

const struct protocol etm3_protocol = {
	.init = etm3_init,
	.parse = etm3_parse,
	.parse_run = parse_run,
	.flush = etm3_flush,
	.prepare_listing = prepare_listing,
};
