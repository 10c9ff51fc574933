/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The settings that the driver keeps for a unit. A recording's settings and the ones to put back
 * are both states, and are written the same way. A state is plain data, with no pointers.
 */
#pragma once

#include "daemon/hw/etm.h"

enum comparator_kind {
	COMPARATOR_UNUSED,
	COMPARATOR_SINGLE,
	COMPARATOR_START,
	COMPARATOR_STOP,
	/* Ranges, which take an even comparator and the next. */
	COMPARATOR_INCLUDE,
	COMPARATOR_EXCLUDE,
};

#define SETTING_TEXT_SIZE 40
#define SETTING_LIMIT 192

struct comparator {
	enum comparator_kind kind;
	uint64_t address;
	uint32_t ignored_levels;
	uint32_t context; /* which context comparator */
	char context_type[SETTING_TEXT_SIZE]; /* "none", "ctxid", "vmid" or "all" */
};

struct setting {
	char name[SETTING_TEXT_SIZE], value[SETTING_TEXT_SIZE];
};

struct etm_state {
	uint32_t mode;
	struct comparator comparators[ETM_COMPARATOR_LIMIT];
	uint32_t setting_count;
	struct setting settings[SETTING_LIMIT]; /* the other attributes, in the order to write */
};

/* Moves the unit's index attributes, so write the state back afterwards. */
int etm_state_read(struct etm_state *state, const struct etm *etm, bool will_reset,
		   struct cst_error **error);
/* Writes and reads back. Comparators that @state leaves unused are made to match nothing. */
int etm_state_write(const struct etm_state *state, const struct etm *etm, struct cst_error **error);
/* The same, but it goes on after a failure and passes over what the driver will not take back. */
int etm_state_restore(const struct etm_state *state, const struct etm *etm,
		      struct cst_error **error);

PRINTF_LIKE(3, 4)
void etm_state_set(struct etm_state *state, const char *name, const char *format, ...);
/* The last value of a numeric attribute, or @fallback. */
uint64_t etm_state_get(const struct etm_state *state, const char *name, uint64_t fallback);
bool etm_state_has(const struct etm_state *state, enum comparator_kind kind);

static inline bool comparator_is_range(enum comparator_kind kind)
{
	return kind >= COMPARATOR_INCLUDE;
}

/* The first write gives a comparator its type, and only `reset` or a perf run frees it. */
static inline bool comparator_can_become(enum comparator_kind now, enum comparator_kind wanted)
{
	return now == COMPARATOR_UNUSED || now == wanted ||
	       (comparator_is_range(now) && comparator_is_range(wanted));
}
