/* SPDX-License-Identifier: Apache-2.0 */
/* What all CoreSight components share: identity, the software lock and claim tags. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* They are on already in the memory of a guest that was saved after booting. */
bool devices_are_on(void);
void devices_power_on(void);

/* Reacts to a load or store that the guest has just made. Returns whether it hit a device. */
bool devices_access(uint64_t address, unsigned size, bool store);
