/* SPDX-License-Identifier: Apache-2.0 */
#include "bus.h"

#include "etb.h"
#include "etm-registers.h"
#include "tmc.h"
#include "tpiu.h"

enum { FUNNEL_CTL = 0x000, REPLICATOR_IDFILTER0 = 0x000, MAX_SINKS = 4 };

static struct route {
	unsigned generation, count;
	uint8_t id;
	struct formatter *sinks[MAX_SINKS];
} routes[MAX_CPUS];

static unsigned generation = 1;

static bool is_capturing(const struct device *device)
{
	switch (device->kind) {
	case ETF:
	case ETR:
		return tmc_is_running(device) && !tmc_is_link(device);
	case ETB:
		return etb_is_running(device);
	case TPIU:
		return tpiu_is_running(device);
	default:
		return false;
	}
}

static bool passes(struct link from, unsigned output, uint8_t id)
{
	switch (from.device->kind) {
	case FUNNEL:
		return REGISTER(from.device, FUNNEL_CTL) >> from.port & 1;
	case REPLICATOR:
		return !(REGISTER(from.device, REPLICATOR_IDFILTER0 + 4 * output) >> (id >> 4) & 1);
	case ETF:
		return tmc_is_running(from.device) && tmc_is_link(from.device);
	default:
		return true;
	}
}

static void follow(struct route *route, struct link link)
{
	if (!link.device)
		return;
	if (is_capturing(link.device) && route->count < MAX_SINKS)
		route->sinks[route->count++] = &link.device->formatter;
	for (unsigned output = 0; output < 2; output++)
		if (passes(link, output, route->id))
			follow(route, link.device->outputs[output]);
}

__attribute__((noinline)) static void find_route(struct route *route, const struct device *unit)
{
	*route = (struct route){ .generation = generation,
				 .id = REGISTER(unit, TRCTRACEIDR) & 0x7f };
	follow(route, unit->outputs[0]);
}

void bus_put(unsigned cpu, uint8_t byte)
{
	struct route *route = &routes[cpu];

	if (route->generation != generation)
		find_route(route, machine.cpus[cpu].unit);
	for (unsigned i = 0; i < route->count; i++)
		formatter_put(route->sinks[i], route->id, byte);
}

void bus_reroute(void)
{
	generation++;
}

void bus_reset_funnel(struct device *funnel)
{
	REGISTER(funnel, FUNNEL_CTL) = 0x300;
}
