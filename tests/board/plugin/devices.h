/* SPDX-License-Identifier: Apache-2.0 */
/* What all CoreSight components share: a page of registers, identity, the lock and claim tags. */
#pragma once

#include "machine.h"

void devices_install(void);

/* Gives a device the state that it has when power comes on. */
void device_reset(struct device *device);

/* A write that no software lock guards, such as one to a system register. */
void device_write(struct device *device, unsigned offset, uint32_t value);
