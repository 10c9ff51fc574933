/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/cores.h"

#include <stdio.h>
#include <strings.h>

#define ETM3(ccer, idr)                                                                            \
	CST_PROTOCOL_ETM3,                                                                         \
	{                                                                                          \
		[CST_ETMCCER] = (ccer), [CST_ETMIDR] = (idr)                                       \
	}
#define ETM4(idr0, idr1, idr2, idr8)                                                               \
	CST_PROTOCOL_ETM4,                                                                         \
	{                                                                                          \
		[CST_TRCIDR0] = (idr0), [CST_TRCIDR1] = (idr1), [CST_TRCIDR2] = (idr2),            \
		[CST_TRCIDR8] = (idr8)                                                             \
	}

/* Cores share a row's values where their trace reads alike. No registers means the typical ones. */
static const struct core_type {
	const char *name;
	enum cst_profile profile;
	enum cst_protocol protocol;
	uint32_t registers[CST_REGISTER_COUNT];
} cores[] = {
	{ "cortex-m3", CST_PROFILE_M, ETM3(0x18541800, 0x4114f253) },
	{ "cortex-m4", CST_PROFILE_M, ETM3(0x18541800, 0x4114f250) },
	{ "cortex-m7", CST_PROFILE_M, ETM4(0x080006e1, 0x4100f401, 0x4, 0x1) },
	{ "cortex-m33", CST_PROFILE_M, ETM4(0x280006e1, 0x4100f421, 0x4, 0x0) },
	{ "cortex-m55", CST_PROFILE_M, ETM4(0x280006e1, 0x4100f450, 0x4, 0x0) },
	{ "cortex-m85", CST_PROFILE_M, ETM4(0x280006e1, 0x4100f450, 0x4, 0x0) },
	{ "cortex-a7", CST_PROFILE_A, CST_PROTOCOL_ETM3, { 0 } },
	{ "cortex-a15", CST_PROFILE_A, CST_PROTOCOL_PTM, { 0 } },
	{ "cortex-a53", CST_PROFILE_A, CST_PROTOCOL_ETM4, { 0 } },
	{ "cortex-a57", CST_PROFILE_A, CST_PROTOCOL_ETM4, { 0 } },
};

uint32_t core_registers(enum cst_protocol protocol)
{
	if (protocol == CST_PROTOCOL_ETM3 || protocol == CST_PROTOCOL_PTM)
		return REGISTER_BIT(CST_ETMCCER) | REGISTER_BIT(CST_ETMIDR);
	return REGISTER_BIT(CST_TRCIDR0) | REGISTER_BIT(CST_TRCIDR1) | REGISTER_BIT(CST_TRCIDR2) |
	       REGISTER_BIT(CST_TRCIDR8);
}

bool core_unit(const char *name, struct cst_unit *unit)
{
	for (const struct core_type *core = cores; core < cores + COUNT_OF(cores); core++) {
		if (strcasecmp(name, core->name) != 0)
			continue;
		cst_unit_init(unit, core->protocol);
		unit->profile = core->profile;
		for (int id = 0; id < CST_REGISTER_COUNT; id++)
			unit->registers[id] = core->registers[id] ?: unit->registers[id];
		return true;
	}
	return false;
}

int core_refuse_name(const char *name, struct cst_error **error)
{
	char names[COUNT_OF(cores) * 16], *end = names;

	for (size_t i = 0; i < COUNT_OF(cores); i++)
		end += sprintf(end, "%s%s", i ? ", " : "", cores[i].name);
	error_set(error, CST_ERROR_BAD_ARGUMENT, "the core type '%s' is unknown", name);
	return error_hint(
		error, "choose among %s; or give --protocol, and the registers with --reg", names);
}
