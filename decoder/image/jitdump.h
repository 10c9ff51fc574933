/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the jitdump format, in which a JIT compiler lists each piece of code that it makes. */
#pragma once

#include "common/util/hash-map.h"
#include "common/util/span.h"

/* A function that was put at an address, or moved there. */
struct jit_load {
	uint64_t time_ns, address, size;
	uint64_t offset; /* of its code within the file */
	const char *name; /* within the file */
};

struct jitdump {
	struct span file;
	uint64_t next; /* the offset of the next record; short of the end if the file is damaged */
	bool has_clock_times; /* of CLOCK_MONOTONIC, and not of the processor's counter */
	struct hash_map loads; /* by the compiler's index: the offset of the record */
};

/* False if it is not a jitdump of little-endian Arm code. Close it either way. */
bool jitdump_open(struct jitdump *dump, struct span file);
/* False at the end. A compiler that was killed leaves half a record there. */
bool jitdump_next(struct jitdump *dump, struct jit_load *load);
void jitdump_close(struct jitdump *dump);
