/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Where a run of atoms leads from an address, and through how many instructions. A follower that
 * need not give every range takes such a path in one step. Each is noted by following links that
 * exist already.
 */
#pragma once

#include <stdint.h>

#include "decoder/flow/node-index.h"

enum { PATH_ATOMS = 24, PATH_CACHE_BITS = 16 };

/* In place of an instruction set: the path ends with an indirect branch that was taken. */
enum { PATH_TO_UNKNOWN = 0xff };

struct path {
	uint64_t from;
	uint64_t tag; /* 0 in an empty entry */
	int32_t distance; /* to where it leads */
	uint16_t instructions, to_isa;
	node_link from_link;
	uint32_t number; /* in the path table; below FIRST_PATH, how often it has run */
};

#define PATH_CACHE_SIZE (sizeof(struct path) << PATH_CACHE_BITS)

/* The low word has the atoms, with a set bit above them. */
static ALWAYS_INLINE uint64_t path_tag(uint32_t view, uint32_t isa, uint64_t atoms,
				       unsigned int count)
{
	return (uint64_t)view << 40 | (uint64_t)isa << 32 | 1U << count |
	       (atoms & ((1U << count) - 1));
}

static ALWAYS_INLINE uint8_t path_tag_isa(uint64_t tag)
{
	return tag >> 32;
}

static ALWAYS_INLINE struct path *path_cache_slot(struct path *paths, uint64_t from, uint64_t tag)
{
	return &paths[((from << 16) + tag) * 0x9e3779b97f4a7c15ULL >> (64 - PATH_CACHE_BITS)];
}
