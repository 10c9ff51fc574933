/* SPDX-License-Identifier: Apache-2.0 */
/* Finds where ITM packets begin in bytes that may start with noise, or inside a packet. */
#pragma once

#include "common/util/span.h"

/* Gives 0 unless a later start is clearly better. */
size_t itm_find_start(struct span bytes);
