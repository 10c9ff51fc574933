/* SPDX-License-Identifier: Apache-2.0 */
/* The trace bus from the funnel on, and its three sinks: ETF, ETR and TPIU. */
#pragma once

#include "machine.h"

void sinks_power_on(void);

/* Names the file that gets what a probe on the TPIU's pins would see. */
void sinks_attach_probe(const char *path);

/* Routes a byte as the links are programmed. It is lost if no sink takes it. */
void sinks_put(unsigned cpu, uint8_t id, uint8_t byte);

void sink_write(enum device sink, unsigned offset, uint32_t value);
void sink_after_read(enum device device, unsigned offset);
