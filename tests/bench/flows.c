/* SPDX-License-Identifier: Apache-2.0 */
#include "flows.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>

static void start_flow(struct flow *flow, unsigned int source, int32_t tid)
{
	*flow = (struct flow){ .source = source, .tid = tid, .digest = 0xcbf29ce484222325 };
}

static void close_run(struct flow *flow)
{
	if (flow->end != flow->start) {
		flow->digest = (flow->digest ^ flow->start) * 0x100000001b3;
		flow->digest = (flow->digest ^ flow->end) * 0x100000001b3;
	}
}

static void print_flow(struct flow *flow)
{
	close_run(flow);
	if (flow->instructions)
		printf("%" PRIu64 " %016" PRIx64 "\n", flow->instructions, flow->digest);
	start_flow(flow, flow->source, flow->tid);
}

void flows_set_thread(struct flows *flows, unsigned int source, int32_t tid)
{
	unsigned int i = 0;

	while (i < flows->count && (flows->all[i].source != source || flows->all[i].tid != tid))
		i++;
	if (i == MAX_FLOWS || source >= FLOW_SOURCES)
		errx(1, "too many sources or threads");
	if (i == flows->count)
		start_flow(&flows->all[flows->count++], source, tid);
	flows->current[source] = &flows->all[i];
}

void flows_add_range(struct flows *flows, unsigned int source, uint64_t start, uint64_t end,
		     uint64_t instructions)
{
	if (source >= FLOW_SOURCES || !flows->current[source])
		flows_set_thread(flows, source, -1);
	struct flow *flow = flows->current[source];

	if (start != flow->end) {
		close_run(flow);
		flow->start = start;
	}
	flow->end = end;
	flow->instructions += instructions;
	if (flow->instructions == flows->period)
		print_flow(flow);
}

void flows_finish(struct flows *flows)
{
	for (unsigned int i = 0; i < flows->count; i++)
		print_flow(&flows->all[i]);
}
