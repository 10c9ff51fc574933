/* SPDX-License-Identifier: Apache-2.0 */
/* Reads code up to the next waypoint: an instruction for which the trace holds an atom. */
#pragma once

#include <stddef.h>

#include <cstrace/record.h>

enum { MAX_BLOCK_INSTRUCTIONS = UINT8_MAX };

enum block_end {
	END_WAYPOINT,
	END_SURE_BRANCH, /* a waypoint that cannot fail its condition */
	END_OPEN, /* the block is full, or what follows is no instruction */
	/* With these the block is empty. */
	END_NO_CODE,
	END_UNDEFINED,
};

struct block_scan {
	struct cst_block block; /* without its image and offset */
	enum block_end end;
	bool switches_isa; /* its direct branch goes from A32 to T32, or back */
};

/* @waypoints is a set of enum instruction_class. */
struct block_scan scan_block(const uint8_t *code, size_t available, uint64_t address,
			     enum cst_isa isa, uint8_t waypoints);

/* The start of @block, as plain code: at most @count instructions, that begin within @size. */
struct cst_block block_cut(const struct cst_block *block, unsigned int count, unsigned int size);
