/* SPDX-License-Identifier: Apache-2.0 */
/* PTM, or Program Flow Trace: an atom or a branch packet for every waypoint. */
#include "decoder/isa/isa.h"
#include "decoder/protocol/etm3/run.h"

enum {
	ETMCR_RETURN_STACK = 1 << 29,
	ETMCCER_BARRIER_WAYPOINTS = 1 << 24,

	HEADER_WAYPOINT_UPDATE = 0x72,
	ATOM_FIELD_WIDTH = 5,
};

static const struct atoms one_executed = { 1, 1 };

static void ptm_init(void *opaque, const struct cst_unit *unit, struct flow_rules *rules)
{
	struct etm3 *state = opaque;

	etm3_init_shared(state, unit, rules);
	state->config.has_short_exceptions = true;
	rules->has_return_stack = unit->registers[CST_ETMCR] & ETMCR_RETURN_STACK;
	rules->waypoints = CLASS_BRANCH | CLASS_ISB;
	if (unit->registers[CST_ETMCCER] & ETMCCER_BARRIER_WAYPOINTS)
		rules->waypoints |= CLASS_DATA_BARRIER;
}

/* Reads the rest of the count that starts in bits 5:2 of @first. */
static ALWAYS_INLINE uint64_t read_cycles(struct byte_reader *reader, uint8_t first)
{
	uint64_t cycles = BITS(first, 5, 2);

	if (first & 0x40)
		cycles |= read_update(reader, 28, 0) << 4;
	return cycles == UINT32_MAX ? CST_CYCLES_UNKNOWN : cycles;
}

/* The highest set bit of 6:2 is a marker. Below it the oldest atom comes first, 0 for executed. */
static ALWAYS_INLINE struct atoms header_atoms(uint8_t header)
{
	static const uint8_t reversed[32] = {
		0, 16, 8, 24, 4, 20, 12, 28, 2, 18, 10, 26, 6, 22, 14, 30,
		1, 17, 9, 25, 5, 21, 13, 29, 3, 19, 11, 27, 7, 23, 15, 31,
	};
	unsigned int count = 31 - __builtin_clz(BITS(header, 6, 1) | 1);

	return (struct atoms){ reversed[BITS(~header, 5, 1)] >> (ATOM_FIELD_WIDTH - count), count };
}

static ALWAYS_INLINE struct atoms timed_atom(uint8_t header)
{
	return (struct atoms){ !BIT(header, 1), 1 };
}

static const char *parse_atoms(struct etm3_parse *parse, uint8_t header)
{
	if (parse->state->config.is_cycle_accurate) {
		add_atoms(parse->elements, timed_atom(header));
		add_cycles(parse->elements, read_cycles(&parse->reader, header));
	} else if (header_atoms(header).count) {
		add_atoms(parse->elements, header_atoms(header));
	} else {
		return NULL;
	}
	return "atom";
}

static const char *parse_branch(struct etm3_parse *parse, uint8_t header)
{
	struct etm3 *state = parse->state;
	struct branch branch = read_branch(state, &parse->reader, header);

	if (branch.form > BRANCH_WITH_EXCEPTION)
		return NULL;
	etm3_move_to(state, branch);
	if (branch.form == BRANCH_PLAIN) {
		etm3_set_address(state, add_atoms(parse->elements, one_executed));
	} else {
		uint32_t number = etm3_read_exception(parse, branch).number;

		if (!number)
			add_atoms(parse->elements, one_executed);
		etm3_add_exception(parse, number);
	}
	if (state->config.is_cycle_accurate)
		add_cycles(parse->elements, read_cycles(&parse->reader, read_byte(&parse->reader)));
	return branch.form == BRANCH_PLAIN ? "branch" : "branch-exception";
}

static const char *parse_waypoint_update(struct etm3_parse *parse)
{
	struct etm3 *state = parse->state;
	struct branch branch = read_branch(state, &parse->reader, read_byte(&parse->reader));

	if (branch.form > BRANCH_WITH_EXCEPTION)
		return NULL;
	/* Only a full address can have the extra byte. */
	if (branch.last_byte & 0x40)
		state->is_thumb_ee = BIT(read_byte(&parse->reader), 6);
	etm3_move_to(state, branch);
	if (state->has_address)
		etm3_set_address(state, element_add(parse->elements, ELEMENT_RUN_THROUGH));
	return "waypoint-update";
}

static const char *parse_i_sync(struct etm3_parse *parse)
{
	const struct etm3_config *config = &parse->state->config;
	struct byte_reader *reader = &parse->reader;
	struct i_sync sync = { .address = read_little_endian(reader, 4) };

	sync.information = read_byte(reader);
	sync.has_cycles = config->is_cycle_accurate && i_sync_reason(&sync) != SYNC_PERIODIC;
	if (sync.has_cycles)
		sync.cycles = read_cycles(reader, read_byte(reader));
	sync.context_id = read_little_endian(reader, config->context_id_size);
	etm3_apply_i_sync(parse, &sync);
	etm3_add_address(parse);
	return "i-sync";
}

static const char *parse_body(struct etm3_parse *parse, uint8_t header)
{
	const char *name;

	if (is_branch_header(header))
		return parse_branch(parse, header);
	if (is_atom_header(header))
		return parse_atoms(parse, header);
	if (header == HEADER_I_SYNC)
		return parse_i_sync(parse);
	if (header == HEADER_WAYPOINT_UPDATE)
		return parse_waypoint_update(parse);
	name = etm3_parse_shared(parse, header);
	if (is_timestamp_header(header) && parse->state->config.is_cycle_accurate) {
		uint64_t cycles = read_cycles(&parse->reader, read_byte(&parse->reader));

		if (cycles)
			add_cycles(parse->elements, cycles);
	}
	return name;
}

static bool ptm_parse(void *state, const uint8_t *bytes, size_t size, struct packet *packet,
		      element_list *elements)
{
	return etm3_parse_packet(state, bytes, size, packet, elements, parse_body);
}

static ALWAYS_INLINE bool step(struct etm3_run *run, uint8_t header, bool is_timed)
{
	if (is_branch_header(header)) {
		if (!run_branch(run, header, one_executed))
			return false;
		if (is_timed)
			header = read_byte(&run->reader);
	} else if (!is_atom_header(header)) {
		return false;
	} else if (is_timed) {
		add_atoms(&run->elements, timed_atom(header));
	} else {
		run_add_atoms(run, header_atoms(header));
		return header_atoms(header).count;
	}
	if (is_timed)
		add_cycles(&run->elements, read_cycles(&run->reader, header));
	return true;
}

static size_t parse_run(void *state, const uint8_t *bytes, size_t size,
			UNUSED const struct thinning *thinning, element_list *elements)
{
	return ((struct etm3 *)state)->config.is_cycle_accurate
		       ? etm3_parse_run(state, bytes, size, elements, true, step)
		       : etm3_parse_run(state, bytes, size, elements, false, step);
}

const struct protocol ptm_protocol = {
	.init = ptm_init,
	.parse = ptm_parse,
	.parse_run = parse_run,
};
