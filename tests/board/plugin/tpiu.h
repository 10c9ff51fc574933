/* SPDX-License-Identifier: Apache-2.0 */
/* The Trace Port Interface Unit, with a probe on its pins. */
#pragma once

#include "machine.h"

/* Names the file that gets what the probe sees. */
void tpiu_attach_probe(const char *path);

void tpiu_reset(struct device *tpiu);
void tpiu_write(struct device *tpiu, unsigned offset, uint32_t value);
bool tpiu_is_running(const struct device *tpiu);

/* The driver leaves starting a TPIU to the probe, and only unlocks it. The probe starts it then. */
void tpiu_start(struct device *tpiu);
