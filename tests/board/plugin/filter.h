/* SPDX-License-Identifier: Apache-2.0 */
/* An ETM's ViewInst function: exception levels, address ranges, and start and stop points. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct filter {
	unsigned cpu;
	uint32_t context_id;
};

bool filter_excludes_level(const struct filter *filter, uint64_t address);

/* Whether code at this level can neither be traced nor move the start/stop state. */
bool filter_ignores_level(const struct filter *filter, uint64_t address);

/* Whether to trace this instruction. Call it once for each, since it moves the start/stop state. */
bool filter_step(const struct filter *filter, uint64_t address);

/* Whether a direct branch at this address has its target traced. */
bool filter_broadcasts(const struct filter *filter, uint64_t address);
