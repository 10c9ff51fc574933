/* SPDX-License-Identifier: Apache-2.0 */
#include "rates.h"

#include "clock.h"
#include "etm-registers.h"

enum { SELECTOR_MASK = 0x1f, SELECTOR_NEVER = 0, SELECTOR_ALWAYS = 1 };
enum { GROUP_SHIFT = 16, GROUP_COUNTERS = 2, COUNTER_MASK = 0xf, SPARSE_WAYPOINTS = 64 };
enum { FIFO_BYTES = 256, CYCLES_PER_BYTE = 8, STALLS = 1 << 8, NEVER_OVERFLOWS = 1 << 13 };

/* The only resource that is modelled is a counter of cycles that reloads itself. */
static unsigned period_of(const struct device *unit)
{
	unsigned selector = REGISTER(unit, TRCTSCTLR) & SELECTOR_MASK;
	uint32_t resource = REGISTER(unit, TRCRSCTLR + 4 * selector);

	if (selector == SELECTOR_NEVER || selector == SELECTOR_ALWAYS)
		return selector == SELECTOR_ALWAYS;
	if ((resource >> GROUP_SHIFT & 0xf) != GROUP_COUNTERS || !(resource & COUNTER_MASK))
		return 0;
	return REGISTER(unit, TRCCNTRLDVR + 4 * __builtin_ctz(resource)) + 1;
}

struct timestamp_event timestamp_event_of(const struct device *unit)
{
	return (struct timestamp_event){
		.period = period_of(unit),
		.least_waypoints =
			machine.timestamps == TIMESTAMPS_REQUESTED ? 1 : SPARSE_WAYPOINTS,
	};
}

bool timestamp_event_fires(struct timestamp_event *event)
{
	if (!event->period || ++event->waypoints < event->least_waypoints ||
	    clock_instructions() - event->last_cycle < event->period)
		return false;
	event->waypoints = 0;
	event->last_cycle = clock_instructions();
	return true;
}

bool fifo_overflows(struct fifo *fifo, const struct device *unit, uint64_t bytes)
{
	uint64_t now = clock_instructions(), full = now + FIFO_BYTES * CYCLES_PER_BYTE;

	if (fifo->empty_at <= now) {
		fifo->empty_at = now;
		fifo->overflowed = false;
	}
	fifo->empty_at += (bytes - fifo->bytes) * CYCLES_PER_BYTE;
	fifo->bytes = bytes;
	if (fifo->empty_at <= full)
		return fifo->overflowed;
	if (REGISTER(unit, TRCSTALLCTLR) & (STALLS | NEVER_OVERFLOWS)) {
		clock_stall(fifo->empty_at - full);
		fifo->empty_at = full;
	} else {
		fifo->overflowed = true;
	}
	return fifo->overflowed;
}
