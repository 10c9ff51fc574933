/* SPDX-License-Identifier: Apache-2.0 */
/* What depends on a unit's speed: when its timestamp event fires, and when its FIFO overflows. */
#pragma once

#include "machine.h"

struct timestamp_event {
	unsigned period; /* in cycles; 0 for never */
	unsigned least_waypoints, waypoints;
	uint64_t last_cycle;
};

struct timestamp_event timestamp_event_of(const struct device *unit);

/* Call it once at each waypoint. */
bool timestamp_event_fires(struct timestamp_event *event);

/* Zero it to start. */
struct fifo {
	uint64_t empty_at; /* the cycle by which it will have drained */
	uint64_t bytes;
	bool overflowed;
};

/*
 * Takes in the unit's output up to its byte number @bytes, and says whether the unit is now losing
 * trace. It is from the moment that the FIFO is full until it is empty, unless it stalls its core.
 */
bool fifo_overflows(struct fifo *fifo, const struct device *unit, uint64_t bytes);
