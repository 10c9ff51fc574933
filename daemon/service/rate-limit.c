/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/service/rate-limit.h"

#include "common/util/macros.h"

bool rate_limit_admit(struct rate_limit *limit, const struct rate *rate, uint64_t now)
{
	uint64_t cost = rate->interval / rate->burst;

	limit->debt -= MIN(limit->debt, now - limit->last);
	limit->last = now;
	if (limit->debt > rate->interval - cost)
		return false;
	limit->debt += cost;
	return true;
}
