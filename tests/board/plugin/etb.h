/* SPDX-License-Identifier: Apache-2.0 */
/* The Embedded Trace Buffer that came before the TMC. */
#pragma once

#include "machine.h"

void etb_reset(struct device *etb);
void etb_write(struct device *etb, unsigned offset, uint32_t value);
uint32_t etb_read(struct device *etb, unsigned offset);
bool etb_is_running(const struct device *etb);
