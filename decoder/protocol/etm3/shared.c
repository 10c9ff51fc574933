/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/protocol/etm3/shared.h"

enum {
	ETMCR_CYCLE_ACCURATE = 1 << 12,
	ETMCR_TIMESTAMPS = 1 << 28,
	ETMCCER_VIRTUALIZATION = 1 << 26,
	ETMCCER_BINARY_TIMESTAMPS = 1 << 28,
	ETMCCER_WIDE_TIMESTAMPS = 1 << 29,
};

void etm3_init_shared(struct etm3 *state, const struct cst_unit *unit, struct flow_rules *rules)
{
	uint32_t control = unit->registers[CST_ETMCR];
	uint32_t features = unit->registers[CST_ETMCCER];
	struct etm3_config *config = &state->config;

	config->context_id_size = (1 << BITS(control, 15, 14)) / 2;
	config->timestamp_width = features & ETMCCER_WIDE_TIMESTAMPS ? 64 : 48;
	config->has_gray_timestamps = !(features & ETMCCER_BINARY_TIMESTAMPS);
	config->is_cycle_accurate = control & ETMCR_CYCLE_ACCURATE;
	config->has_hyp = features & ETMCCER_VIRTUALIZATION;

	rules->has_timestamps = control & ETMCR_TIMESTAMPS;
	if (config->context_id_size == 4)
		rules->thread_id = THREAD_ID_CONTEXT_ABOVE_ASID;
}

void etm3_commit(struct etm3 *state, element_list *elements)
{
	etm3_end_idling(state, elements);
	if (state->can_cancel && !state->config.is_listing)
		element_add(elements, ELEMENT_COMMIT)->number = 1;
	state->can_cancel = false;
}

static void lose_sync(struct etm3_parse *parse)
{
	struct etm3 *state = parse->state;
	struct etm3_config config = state->config;

	etm3_commit(state, parse->elements);
	element_add_gap(parse->elements, CST_GAP_BAD_PACKET,
			"a packet that these registers do not allow");
	memset(state, 0, sizeof(*state));
	state->config = config;
	parse->packet->name = "bad-packet";
	parse->packet->is_skipped = false;
}

static void parse_alignment(struct etm3_parse *parse)
{
	enum alignment found = read_alignment(&parse->reader, parse->packet);

	if (found == ALIGNMENT_FOUND)
		parse->state->is_aligned = true;
	if (found == ALIGNMENT_FOUND || found == ALIGNMENT_PADDING || !parse->state->is_aligned)
		return;
	lose_sync(parse);
	parse->state->is_aligned = found == ALIGNMENT_SHORT;
}

bool etm3_parse_packet(struct etm3 *state, const uint8_t *bytes, size_t size, struct packet *packet,
		       element_list *elements,
		       const char *(*parse_body)(struct etm3_parse *parse, uint8_t header))
{
	struct etm3_parse parse = { state, { bytes, size, 0 }, packet, elements };
	size_t element_count = elements->count;
	struct etm3 before;

	memcpy(&before, state, sizeof(before));
	if (state->is_aligned && bytes[0]) {
		packet->name = parse_body(&parse, read_byte(&parse.reader));
		if (!packet->name)
			lose_sync(&parse);
	} else {
		parse_alignment(&parse);
	}
	if (reader_ran_out(&parse.reader)) {
		memcpy(state, &before, sizeof(before));
		elements->count = element_count;
		return false;
	}
	packet->size = packet->used = (uint32_t)parse.reader.used;
	return true;
}

struct element *etm3_add_context(struct etm3_parse *parse)
{
	struct element *context = element_add(parse->elements, ELEMENT_CONTEXT);

	context->core.level = parse->state->is_hyp ? 2 : CST_LEVEL_UNKNOWN;
	context->core.security = parse->state->is_non_secure ? CST_NON_SECURE : CST_SECURE;
	return context;
}

static void add_context_id(struct etm3_parse *parse, uint32_t id)
{
	struct element *context = etm3_add_context(parse);

	context->core.context_id = id;
	context->core.has_context_id = parse->state->config.context_id_size;
}

static void parse_vmid(struct etm3_parse *parse)
{
	struct element *context = etm3_add_context(parse);

	context->core.vmid = read_byte(&parse->reader);
	context->core.has_vmid = true;
}

static void parse_timestamp(struct etm3_parse *parse)
{
	struct etm3 *state = parse->state;
	uint64_t sent =
		read_update(&parse->reader, state->config.timestamp_width, state->timestamp);

	state->timestamp = sent;
	element_add(parse->elements, ELEMENT_TIMESTAMP)->value =
		state->config.has_gray_timestamps ? gray_to_binary(sent) : sent;
}

const char *etm3_parse_shared(struct etm3_parse *parse, uint8_t header)
{
	if (is_timestamp_header(header)) {
		parse_timestamp(parse);
		return "timestamp";
	}
	switch (header) {
	case 0x0c:
		element_add(parse->elements, ELEMENT_EVENT)->value = 1;
		return "trigger";
	case 0x3c:
		parse_vmid(parse);
		return "vmid";
	case 0x66:
		return "ignore";
	case 0x6e:
		add_context_id(parse, read_little_endian(&parse->reader,
							 parse->state->config.context_id_size));
		return "context-id";
	case HEADER_EXCEPTION_RETURN:
		element_add(parse->elements, ELEMENT_EXCEPTION_RETURN);
		return "exception-return";
	default:
		return NULL;
	}
}

void etm3_add_address(struct etm3_parse *parse)
{
	if (parse->state->has_address)
		etm3_set_address(parse->state, element_add(parse->elements, ELEMENT_FLOW));
}

void etm3_apply_i_sync(struct etm3_parse *parse, const struct i_sync *sync)
{
	struct etm3 *state = parse->state;
	enum sync_reason reason = i_sync_reason(sync);

	state->has_address = !state->config.is_data_only;
	state->address = sync->address & ~1U;
	state->instruction_set = sync->address & 1 ? ETM3_THUMB : ETM3_ARM;
	state->is_non_secure = BIT(sync->information, 3);
	state->is_thumb_ee = BIT(sync->information, 2);
	state->is_hyp = state->config.has_hyp && BIT(sync->information, 1);

	etm3_commit(state, parse->elements);
	if (reason == SYNC_AFTER_OVERFLOW)
		element_add_gap(parse->elements, CST_GAP_OVERFLOW, "the trace unit overflowed");
	element_add(parse->elements, ELEMENT_SYNC);
	if (reason != SYNC_PERIODIC)
		element_add(parse->elements, ELEMENT_TRACE_ON);
	/* The counter does not run true through an overflow or a halt. */
	if (sync->has_cycles)
		add_cycles(parse->elements,
			   reason >= SYNC_AFTER_OVERFLOW ? CST_CYCLES_UNKNOWN : sync->cycles);
	add_context_id(parse, sync->context_id);
}
