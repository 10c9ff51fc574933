/* SPDX-License-Identifier: Apache-2.0 */
/* The names that Arm snapshots give to sets of enum memory_space. */
#pragma once

#include <stdint.h>

/* Ignores case. An unknown name gives 0, which means every space. */
uint8_t memory_space_find(const char *name);
/* NULL for every space, and for a set that has no name. */
const char *memory_space_name(uint8_t spaces);
