/* SPDX-License-Identifier: Apache-2.0 */
/* A random A64 program, a random run of it, and that run as ETE trace. */
#pragma once

#include "common/util/array.h"
#include "tests/flow/scenario.h"

enum { RANDOM_CODE_START = 0x400000, RANDOM_CODE_WORDS = 2048 };

enum run_option {
	RUN_RETURN_STACK = 1 << 0,
	RUN_SPECULATION = 1 << 1,
	RUN_TIME = 1 << 2, /* timestamps and cycle counts */
	RUN_BROADCAST = 1 << 3,
	RUN_ALL_OPTIONS = (1 << 4) - 1,
};

typedef ARRAY(uint8_t) byte_list;

struct random_run {
	struct cst_unit unit;
	byte_list trace;
	ARRAY(uint32_t) executed; /* the address of each instruction */
};

void random_code(uint64_t seed, uint32_t *code);
struct random_run random_run(uint64_t seed, const uint32_t *code, unsigned int options,
			     size_t trace_size);
void random_run_free(struct random_run *run);

/* Mixes what a record says, and not where it is kept, into @digest. */
uint64_t digest_record(uint64_t digest, const struct cst_record *record,
		       const struct cst_block *block);
