/* SPDX-License-Identifier: Apache-2.0 */
#include "filter.h"

#include "etm-registers.h"
#include "instruction.h"

enum { EVENT_MASK = 0xff, EVENT_ALWAYS = 1, STARTED = 1 << 9, VIEW_LEVELS_SHIFT = 20 };
enum { COMPARE_CONTEXT_ID = 1 << 2, COMPARATOR_LEVELS_SHIFT = 12, BROADCAST_INCLUDES = 1 << 8 };
enum { SINGLE_COMPARATORS = 0xff, RANGE_COMPARATORS = 0xf, EXCLUDE_SHIFT = 16, STOP_SHIFT = 16 };

static uint64_t comparator_value(const struct filter *filter, unsigned index)
{
	return etm_register(filter->cpu, TRCACVR + 8 * index) |
	       (uint64_t)etm_register(filter->cpu, TRCACVR + 8 * index + 4) << 32;
}

static bool matches(const struct filter *filter, unsigned low, unsigned high, uint64_t address)
{
	uint32_t type = etm_register(filter->cpu, TRCACATR + 8 * low);

	if (type & COMPARE_CONTEXT_ID && etm_register(filter->cpu, TRCCIDCVR) != filter->context_id)
		return false;
	return !(type >> (COMPARATOR_LEVELS_SHIFT + exception_level(address)) & 1) &&
	       address >= comparator_value(filter, low) &&
	       address <= comparator_value(filter, high);
}

static bool at_any_point(const struct filter *filter, unsigned selected, uint64_t address)
{
	for (unsigned i = 0; (selected & SINGLE_COMPARATORS) >> i; i++)
		if (selected >> i & 1 && matches(filter, i, i, address))
			return true;
	return false;
}

static bool in_any_range(const struct filter *filter, unsigned selected, uint64_t address)
{
	for (unsigned i = 0; (selected & RANGE_COMPARATORS) >> i; i++)
		if (selected >> i & 1 && matches(filter, 2 * i, 2 * i + 1, address))
			return true;
	return false;
}

bool filter_excludes_level(const struct filter *filter, uint64_t address)
{
	uint32_t control = etm_register(filter->cpu, TRCVICTLR);

	return control >> (VIEW_LEVELS_SHIFT + exception_level(address)) & 1;
}

bool filter_ignores_level(const struct filter *filter, uint64_t address)
{
	return filter_excludes_level(filter, address) && !etm_register(filter->cpu, TRCVISSCTLR);
}

/* The start instruction and the stop instruction are both traced. */
static bool step_start_stop(const struct filter *filter, uint64_t address)
{
	uint32_t control = etm_register(filter->cpu, TRCVICTLR);
	uint32_t points = etm_register(filter->cpu, TRCVISSCTLR);

	if (!points)
		return control & STARTED;
	if (at_any_point(filter, points, address))
		control |= STARTED;
	register_set(ETM0 + filter->cpu, TRCVICTLR,
		     at_any_point(filter, points >> STOP_SHIFT, address) ? control & ~STARTED
									 : control);
	return control & STARTED;
}

bool filter_step(const struct filter *filter, uint64_t address)
{
	uint32_t ranges = etm_register(filter->cpu, TRCVIIECTLR);

	return step_start_stop(filter, address) &&
	       (etm_register(filter->cpu, TRCVICTLR) & EVENT_MASK) == EVENT_ALWAYS &&
	       !filter_excludes_level(filter, address) &&
	       (!(ranges & RANGE_COMPARATORS) || in_any_range(filter, ranges, address)) &&
	       !in_any_range(filter, ranges >> EXCLUDE_SHIFT, address);
}

bool filter_broadcasts(const struct filter *filter, uint64_t address)
{
	uint32_t control = etm_register(filter->cpu, TRCBBCTLR);

	return etm_has(filter->cpu, CONFIG_BROADCAST) &&
	       in_any_range(filter, control, address) == !!(control & BROADCAST_INCLUDES);
}
