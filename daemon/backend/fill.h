/* SPDX-License-Identifier: Apache-2.0 */
/* How full the sinks are, and so when to look at them again and when to drain them. */
#pragma once

#include "daemon/hw/sink.h"
#include "daemon/plan/plan.h"

struct collector;

/* How soon the sinks need emptying. */
struct fill {
	uint64_t due; /* when to check again; NEVER if no sink is watched */
	uint64_t last_chance; /* if that check is late: when to stop the program, or NEVER */
	bool is_due; /* stop and drain now */
	bool has_backlog; /* draining without a stop would help */
	cpu_set_t returned_cpus; /* back online, without the EVERY_THREAD events that they had */
};

/* Follows a sink whose write pointer does not say how much it holds. */
struct sink_gauge {
	uint64_t time_ns, pointer; /* at the last look; the pointer is 0 before the first */
	uint64_t used; /* an upper bound */
};

/* Whether the sink is large enough to be emptied in time, and is meant to be. */
bool sink_is_watched(const struct plan *plan, size_t sink);
/* What the sink could have taken in since @time_ns. */
uint64_t sink_worst_use(const struct plan *plan, size_t sink, uint64_t time_ns);
/* How many bytes of a running sink to count as used, given what its registers show. */
uint64_t fill_estimate(struct collector *collector, size_t sink, const struct sink_level *level);
/* Brings @fill forward as a sink requires that has used this much of its room. */
void fill_add(struct fill *fill, const struct collector *collector, size_t sink, uint64_t used,
	      uint64_t room);
