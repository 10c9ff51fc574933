/* SPDX-License-Identifier: Apache-2.0 */
/* Lets a burst through at once, and from then on as many in each interval, evenly spaced. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rate {
	uint64_t burst; /* not 0 */
	uint64_t interval; /* 0 lets everything through */
};

/* A zeroed one has its whole burst to give. */
struct rate_limit {
	uint64_t debt; /* the time that it takes to earn back what was let through */
	uint64_t last;
};

bool rate_limit_admit(struct rate_limit *limit, const struct rate *rate, uint64_t now);
