/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/other-units.h"

enum {
	CYCLE_ACCURATE = 1 << 12,
	CONTEXT_ID_32 = 3 << 14,
	/* With fewer, a wrong unit can read cleanly by chance. */
	ENOUGH_PACKET_BYTES = 1024,
};

/* Each differs from the typical unit in a way that changes the length of packets. */
static const struct other_unit {
	enum cst_protocol protocol;
	enum cst_register id;
	uint32_t value;
	const char *description;
} others[] = {
	{ CST_PROTOCOL_ETM3, CST_ETMIDR, 0x4114f253, "a Cortex-M3 or M4" },
	{ CST_PROTOCOL_ETM3, CST_ETMCR, CYCLE_ACCURATE, "cycle-accurate" },
	{ CST_PROTOCOL_ETM3, CST_ETMCR, CONTEXT_ID_32, "having context IDs" },
	{ CST_PROTOCOL_ETM3, CST_ETMCR, CYCLE_ACCURATE | CONTEXT_ID_32,
	  "cycle-accurate, with context IDs" },
	{ CST_PROTOCOL_PTM, CST_ETMCR, CYCLE_ACCURATE, "cycle-accurate" },
	{ CST_PROTOCOL_PTM, CST_ETMCR, CONTEXT_ID_32, "having context IDs" },
	{ CST_PROTOCOL_PTM, CST_ETMCR, CYCLE_ACCURATE | CONTEXT_ID_32,
	  "cycle-accurate, with context IDs" },
	{ CST_PROTOCOL_ETM4, CST_TRCIDR2, 0x20001088, "having 32-bit VMIDs" },
};

static bool is_typical(const struct cst_unit *unit)
{
	struct cst_unit typical;

	cst_unit_init(&typical, unit->protocol);
	cst_unit_set_trace_id(&typical, cst_unit_trace_id(unit));
	return memcmp(typical.registers, unit->registers, sizeof(unit->registers)) == 0;
}

int other_units_try(struct cst_capture *capture, unsigned int allowed, struct cst_unit *unit,
		    struct trial *best, struct cst_error **error)
{
	if (2 * best->faults <= best->syncs || !is_typical(unit))
		return 0;
	for (const struct other_unit *other = others; other < others + COUNT_OF(others); other++) {
		struct cst_unit changed = *unit;
		struct trial trial;

		if (other->protocol != unit->protocol)
			continue;
		changed.registers[other->id] = other->value;
		if (framing_rate(capture, allowed, &changed, &trial, error) < 0)
			return -1;
		if (8 * trial.faults > trial.syncs || trial.packet_bytes < ENOUGH_PACKET_BYTES)
			continue;
		capture_warn(
			capture,
			"the default registers do not fit %s, so it is read as %s (--reg %s=%#x)",
			capture->buffers.items[0].name, other->description,
			cst_register_name(other->id), other->value);
		*unit = changed;
		*best = trial;
		break;
	}
	return 0;
}
