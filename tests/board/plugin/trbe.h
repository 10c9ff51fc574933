/* SPDX-License-Identifier: Apache-2.0 */
/* Each CPU's Trace Buffer Extension, in fill mode: it stops at its limit, and interrupts. */
#pragma once

#include <stdint.h>

void trbe_install(void);

/* The byte is lost unless the buffer is enabled and running. */
void trbe_put(unsigned cpu, uint8_t byte);
