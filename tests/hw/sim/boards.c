/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/hw/sim/sim.h"

/* Revision 1, whose second ETF only the STM reaches. CPU order is not address order. */
static const struct sim_part juno[] = {
	{ "etm@23040000", DEVICE_ETM, { "funnel@230c0000" } },
	{ "etm@22040000", DEVICE_ETM, { "funnel@220c0000" } },
	{ "etm@22140000", DEVICE_ETM, { "funnel@220c0000" } },
	{ "etm@23140000", DEVICE_ETM, { "funnel@230c0000" } },
	{ "etm@23240000", DEVICE_ETM, { "funnel@230c0000" } },
	{ "etm@23340000", DEVICE_ETM, { "funnel@230c0000" } },
	{ "funnel@220c0000", DEVICE_FUNNEL, { "funnel@20040000" } },
	{ "funnel@230c0000", DEVICE_FUNNEL, { "funnel@20040000" } },
	{ "funnel@20040000", DEVICE_FUNNEL, { "etf@20010000" } },
	{ "etf@20010000", DEVICE_ETF, { "funnel@20150000" } },
	{ "stm@20100000", DEVICE_STM, { "funnel@20130000" } },
	{ "funnel@20130000", DEVICE_FUNNEL, { "etf@20140000" } },
	{ "etf@20140000", DEVICE_ETF, { "funnel@20150000" } },
	{ "funnel@20150000", DEVICE_FUNNEL, { "replicator@20120000" } },
	{ "replicator@20120000", DEVICE_REPLICATOR, { "tpiu@20030000", "etr@20070000" } },
	{ "tpiu@20030000", DEVICE_TPIU, { NULL } },
	{ "etr@20070000", DEVICE_ETR, { NULL } },
	{ 0 },
};

static const struct sim_part hikey[] = {
	{ "etm@f659c000", DEVICE_ETM, { "funnel@f6501000" } },
	{ "etm@f659d000", DEVICE_ETM, { "funnel@f6501000" } },
	{ "etm@f659e000", DEVICE_ETM, { "funnel@f6501000" } },
	{ "etm@f659f000", DEVICE_ETM, { "funnel@f6501000" } },
	{ "etm@f65dc000", DEVICE_ETM, { "funnel@f6501000" } },
	{ "etm@f65dd000", DEVICE_ETM, { "funnel@f6501000" } },
	{ "etm@f65de000", DEVICE_ETM, { "funnel@f6501000" } },
	{ "etm@f65df000", DEVICE_ETM, { "funnel@f6501000" } },
	{ "funnel@f6501000", DEVICE_FUNNEL, { "funnel@f6401000" } },
	{ "funnel@f6401000", DEVICE_FUNNEL, { "etf@f6402000" } },
	{ "etf@f6402000", DEVICE_ETF, { "replicator" } },
	{ "replicator", DEVICE_REPLICATOR, { "etr@f6404000", "tpiu@f6405000" } },
	{ "etr@f6404000", DEVICE_ETR, { NULL } },
	{ "tpiu@f6405000", DEVICE_TPIU, { NULL } },
	{ 0 },
};

/* Both TMCs are named "tmc" here, as in vendor trees, so that only their files tell them apart. */
static const struct sim_part dragonboard[] = {
	{ "etm@85c000", DEVICE_ETM, { "funnel@841000" } },
	{ "etm@85d000", DEVICE_ETM, { "funnel@841000" } },
	{ "etm@85e000", DEVICE_ETM, { "funnel@841000" } },
	{ "etm@85f000", DEVICE_ETM, { "funnel@841000" } },
	{ "funnel@841000", DEVICE_FUNNEL, { "funnel@821000" } },
	{ "stm@802000", DEVICE_STM, { "funnel@821000" } },
	{ "funnel@821000", DEVICE_FUNNEL, { "tmc@825000" } },
	{ "tmc@825000", DEVICE_ETF, { "replicator@824000" } },
	{ "replicator@824000", DEVICE_REPLICATOR, { "tmc@826000", "tpiu@820000" } },
	{ "tmc@826000", DEVICE_ETR, { NULL } },
	{ "tpiu@820000", DEVICE_TPIU, { NULL } },
	{ 0 },
};

const struct sim_board sim_juno = { "Juno", juno };
const struct sim_board sim_hikey = { "HiKey 620", hikey };
const struct sim_board sim_dragonboard = { "DragonBoard 410c", dragonboard };

const struct sim_board *sim_server(int count)
{
	static char nodes[SIM_DEVICE_LIMIT][32];
	static struct sim_part parts[SIM_DEVICE_LIMIT];
	static const struct sim_board board = { "Server", parts };

	for (int cpu = 0; cpu < count; cpu++) {
		snprintf(nodes[cpu], sizeof(nodes[cpu]), "etm@%x", 0x10000000 + (cpu << 16));
		parts[cpu] = (struct sim_part){ nodes[cpu], DEVICE_ETM, { "funnel@20040000" } };
	}
	parts[count] = (struct sim_part){ "funnel@20040000", DEVICE_FUNNEL, { "etr@20070000" } };
	parts[count + 1] = (struct sim_part){ "etr@20070000", DEVICE_ETR, { NULL } };
	parts[count + 2] = (struct sim_part){ 0 };
	return &board;
}
