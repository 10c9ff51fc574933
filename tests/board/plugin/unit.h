/* SPDX-License-Identifier: Apache-2.0 */
/* A trace unit as its driver sees it: its identity, its locks, and switching it on and off. */
#pragma once

#include "machine.h"

void unit_reset(struct device *unit);
void unit_write(struct device *unit, unsigned offset, uint32_t value);
