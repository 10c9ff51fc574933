/* SPDX-License-Identifier: Apache-2.0 */
#include <cstrace/unit.h>

#include <stddef.h>
#include <strings.h>

#include "common/util/macros.h"

static const struct protocol_facts {
	const char *name;
	enum cst_register id_register;
	unsigned int id_shift;
	struct cst_unit typical;
} protocols[] = {
	[CST_PROTOCOL_UNKNOWN] = { .name = "unknown", .id_register = CST_TRCTRACEIDR },
	/* A Cortex-A53 or A57. */
	[CST_PROTOCOL_ETM4] = { "etm4", CST_TRCTRACEIDR, 0, { .registers = {
		[CST_TRCCONFIGR] = 0x1, [CST_TRCTRACEIDR] = 0x10, [CST_TRCAUTHSTATUS] = 0xcc,
		[CST_TRCIDR0] = 0x28000ea1, [CST_TRCIDR1] = 0x4100f403, [CST_TRCIDR2] = 0x488,
	} } },
	/* An Armv9 core that traces no speculation, and gives WFI and WFE an atom. */
	[CST_PROTOCOL_ETE] = { "ete", CST_TRCTRACEIDR, 0, { .registers = {
		[CST_TRCCONFIGR] = 0x1, [CST_TRCTRACEIDR] = 0x10, [CST_TRCAUTHSTATUS] = 0xcc,
		[CST_TRCDEVARCH] = 0x47705a13,
		[CST_TRCIDR0] = 0x28000aa1, [CST_TRCIDR1] = 0x4100fff0, [CST_TRCIDR2] = 0xc0001088,
	} } },
	/* A Cortex-A7. */
	[CST_PROTOCOL_ETM3] = { "etm3", CST_ETMTRACEIDR, 0, { .registers = {
		[CST_ETMCCER] = 0x344008f2, [CST_ETMIDR] = 0x410cf250, [CST_ETMTRACEIDR] = 0x10,
	} } },
	/* A Cortex-A15. */
	[CST_PROTOCOL_PTM] = { "ptm", CST_ETMTRACEIDR, 0, { .registers = {
		[CST_ETMCCER] = 0x34c01ac2, [CST_ETMIDR] = 0x411cf312, [CST_ETMTRACEIDR] = 0x10,
	} } },
	[CST_PROTOCOL_STM] = { "stm", CST_STMTCSR, 16, { .registers = { [CST_STMTCSR] = 0x200005 } } },
	[CST_PROTOCOL_ITM] = { "itm", CST_ITMTCR, 16, { .registers = { [CST_ITMTCR] = 0x10001 } } },
};

static const char *const register_names[CST_REGISTER_COUNT] = {
	"TRCCONFIGR", "TRCTRACEIDR", "TRCAUTHSTATUS", "TRCDEVARCH",  "TRCIDR0",	 "TRCIDR1",
	"TRCIDR2",    "TRCIDR3",     "TRCIDR4",	      "TRCIDR5",     "TRCIDR6",	 "TRCIDR7",
	"TRCIDR8",    "TRCIDR9",     "TRCIDR10",      "TRCIDR11",    "TRCIDR12", "TRCIDR13",
	"ETMCR",      "ETMCCER",     "ETMIDR",	      "ETMTRACEIDR", "STMTCSR",	 "ITMTCR",
};

static const struct protocol_facts *facts_of(enum cst_protocol protocol)
{
	return &protocols[protocol < COUNT_OF(protocols) ? protocol : CST_PROTOCOL_UNKNOWN];
}

void cst_unit_init(struct cst_unit *unit, enum cst_protocol protocol)
{
	*unit = facts_of(protocol)->typical;
	unit->protocol = protocol;
}

uint8_t cst_unit_trace_id(const struct cst_unit *unit)
{
	const struct protocol_facts *facts = facts_of(unit->protocol);

	return unit->registers[facts->id_register] >> facts->id_shift & 0x7f;
}

void cst_unit_set_trace_id(struct cst_unit *unit, uint8_t trace_id)
{
	const struct protocol_facts *facts = facts_of(unit->protocol);

	unit->registers[facts->id_register] &= ~(0x7fU << facts->id_shift);
	unit->registers[facts->id_register] |= (trace_id & 0x7fU) << facts->id_shift;
}

const char *cst_protocol_name(enum cst_protocol protocol)
{
	return facts_of(protocol)->name;
}

enum cst_protocol cst_protocol_find(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(protocols); i++)
		if (strcasecmp(name, protocols[i].name) == 0)
			return i;
	return CST_PROTOCOL_UNKNOWN;
}

const char *cst_register_name(enum cst_register id)
{
	return id < CST_REGISTER_COUNT ? register_names[id] : NULL;
}

int cst_register_find(const char *name)
{
	for (int id = 0; id < CST_REGISTER_COUNT; id++)
		if (strcasecmp(name, register_names[id]) == 0)
			return id;
	return -1;
}
