/* SPDX-License-Identifier: Apache-2.0 */
/* The Trace Memory Controller: an ETF with its own RAM, or an ETR that writes to the guest's. */
#pragma once

#include "machine.h"

void tmc_reset(struct device *tmc);
void tmc_write(struct device *tmc, unsigned offset, uint32_t value);
uint32_t tmc_read(struct device *tmc, unsigned offset);

bool tmc_is_running(const struct device *tmc);
/* Whether it passes trace on, as a FIFO, and keeps none. */
bool tmc_is_link(const struct device *tmc);
