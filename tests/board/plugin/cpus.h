/* SPDX-License-Identifier: Apache-2.0 */
/* Hooks into QEMU's CPUs: their turns, exceptions, identity, context IDs and power. */
#pragma once

void cpus_install(void);
