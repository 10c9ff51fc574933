/* SPDX-License-Identifier: Apache-2.0 */
/* An ETM's ViewInst function: exception levels, address ranges, and start and stop points. */
#pragma once

#include "instruction.h"
#include "machine.h"

struct filter {
	struct device *unit;
	uint32_t context_id;
};

bool filter_excludes_level(const struct filter *filter, unsigned level);

/* Whether code at this level can neither be traced nor move the start/stop state. */
bool filter_ignores_level(const struct filter *filter, unsigned level);

/* Whether all addresses from @first to @last are treated alike. */
bool filter_is_uniform(const struct filter *filter, uint64_t first, uint64_t last);

/* Whether to trace the instruction here. This also moves the start/stop state. */
bool filter_step(const struct filter *filter, struct location at);

/* Whether a direct branch here has its target traced. */
bool filter_broadcasts(const struct filter *filter, struct location at);
