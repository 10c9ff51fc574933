/* SPDX-License-Identifier: Apache-2.0 */
#include "filter.h"

#include "etm-registers.h"

enum { EVENT_MASK = 0xff, EVENT_ALWAYS = 1, STARTED = 1 << 9, VIEW_LEVELS_SHIFT = 20 };
enum { COMPARE_CONTEXT_ID = 1 << 2, COMPARATOR_LEVELS_SHIFT = 12, BROADCAST_INCLUDES = 1 << 8 };
enum { SINGLE_COMPARATORS = 0xff, RANGE_COMPARATORS = 0xf, EXCLUDE_SHIFT = 16, STOP_SHIFT = 16 };

static uint64_t comparator_value(const struct filter *filter, unsigned index)
{
	return register_get_pair(filter->unit, TRCACVR + 8 * index, TRCACVR + 8 * index + 4);
}

static bool matches(const struct filter *filter, unsigned low, unsigned high, struct location at)
{
	uint32_t type = REGISTER(filter->unit, TRCACATR + 8 * low);

	if (type & COMPARE_CONTEXT_ID && REGISTER(filter->unit, TRCCIDCVR) != filter->context_id)
		return false;
	return !(type >> (COMPARATOR_LEVELS_SHIFT + at.level) & 1) &&
	       at.address >= comparator_value(filter, low) &&
	       at.address <= comparator_value(filter, high);
}

static bool at_any_point(const struct filter *filter, unsigned selected, struct location at)
{
	for (unsigned i = 0; (selected & SINGLE_COMPARATORS) >> i; i++)
		if (selected >> i & 1 && matches(filter, i, i, at))
			return true;
	return false;
}

static bool in_any_range(const struct filter *filter, unsigned selected, struct location at)
{
	for (unsigned i = 0; (selected & RANGE_COMPARATORS) >> i; i++)
		if (selected >> i & 1 && matches(filter, 2 * i, 2 * i + 1, at))
			return true;
	return false;
}

/* Beside an ETE, the CPU itself can prohibit trace at a level. */
static bool is_prohibited(const struct filter *filter, unsigned level)
{
	return machine.has_ete &&
	       !(REGISTER(filter->unit, TRFCR) & (level ? TRFCR_KERNEL : TRFCR_USER));
}

static bool view_excludes(const struct filter *filter, unsigned level)
{
	return REGISTER(filter->unit, TRCVICTLR) >> (VIEW_LEVELS_SHIFT + level) & 1;
}

bool filter_excludes_level(const struct filter *filter, unsigned level)
{
	return view_excludes(filter, level) || is_prohibited(filter, level);
}

bool filter_ignores_level(const struct filter *filter, unsigned level)
{
	return view_excludes(filter, level) && !REGISTER(filter->unit, TRCVISSCTLR);
}

bool filter_is_uniform(const struct filter *filter, uint64_t first, uint64_t last)
{
	if (!REGISTER(filter->unit, TRCVISSCTLR) && !REGISTER(filter->unit, TRCVIIECTLR))
		return true;
	for (unsigned i = 0; SINGLE_COMPARATORS >> i; i++)
		if (comparator_value(filter, i) - first <= last - first)
			return false;
	return true;
}

/* The start instruction and the stop instruction are both traced. */
static bool step_start_stop(const struct filter *filter, struct location at)
{
	uint32_t control = REGISTER(filter->unit, TRCVICTLR);
	uint32_t points = REGISTER(filter->unit, TRCVISSCTLR);

	if (!points)
		return control & STARTED;
	if (at_any_point(filter, points, at))
		control |= STARTED;
	REGISTER(filter->unit, TRCVICTLR) =
		at_any_point(filter, points >> STOP_SHIFT, at) ? control & ~STARTED : control;
	return control & STARTED;
}

bool filter_step(const struct filter *filter, struct location at)
{
	uint32_t ranges = REGISTER(filter->unit, TRCVIIECTLR);

	return step_start_stop(filter, at) &&
	       (REGISTER(filter->unit, TRCVICTLR) & EVENT_MASK) == EVENT_ALWAYS &&
	       !filter_excludes_level(filter, at.level) &&
	       (!(ranges & RANGE_COMPARATORS) || in_any_range(filter, ranges, at)) &&
	       !in_any_range(filter, ranges >> EXCLUDE_SHIFT, at);
}

bool filter_broadcasts(const struct filter *filter, struct location at)
{
	uint32_t control = REGISTER(filter->unit, TRCBBCTLR);

	return unit_has(filter->unit, CONFIG_BROADCAST) &&
	       in_any_range(filter, control, at) == !!(control & BROADCAST_INCLUDES);
}
