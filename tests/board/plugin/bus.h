/* SPDX-License-Identifier: Apache-2.0 */
/* The trace bus: carries each unit's bytes through the links, as they are programmed, to sinks. */
#pragma once

#include "machine.h"

/* The byte is lost if no sink takes it. */
void bus_put(unsigned cpu, uint8_t byte);

/* A register has changed, and so may the routes. */
void bus_reroute(void);

void bus_reset_funnel(struct device *funnel);
