/* SPDX-License-Identifier: Apache-2.0 */
/* What each block and each path of one decoder means to a stack. */
#pragma once

#include "decoder/stacks/stack.h"

enum { TRANSFERS = CST_RANGE_CALL | CST_RANGE_RETURN | CST_RANGE_EXCEPTION_RETURN };

/* Looked up when the block first runs. */
struct site {
	uint32_t region; /* CST_NO_FUNCTION until then */
	uint16_t size;
	bool is_plain_entry; /* it starts a function that needs no special care */
	bool is_stub;
};

/* Ranges of a path that change nothing on the stack but for the last, and so are taken as one. */
struct leg {
	struct site to; /* of the first */
	uint32_t first_block, last_block;
	int32_t start, next; /* the ends of the first and the last, from the path's address */
	uint16_t instructions;
	uint8_t flags; /* of the last */
	bool ends_path;
};

/* Zero it and set the first two members. */
struct sites {
	const struct cst_decoder *decoder;
	enum cst_block_events blocks;
	ARRAY(struct site) all;
	ARRAY(struct leg) legs;
	ARRAY(uint32_t) first_legs; /* by path; 0 until it is known */
	bool has_lines;
};

static ALWAYS_INLINE const struct site *site_of(const struct sites *sites, uint32_t block)
{
	static const struct site unknown;

	return LIKELY(block < sites->all.count) ? &sites->all.items[block] : &unknown;
}

/* False when memory runs out. */
bool sites_learn(struct sites *sites, struct functions *functions, uint32_t number);
/* Gives the path's first leg, or 0 when memory runs out. */
uint32_t sites_learn_path(struct sites *sites, uint32_t number);
void sites_release(struct sites *sites);
