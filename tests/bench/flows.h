/* SPDX-License-Identifier: Apache-2.0 */
/* Digests executed ranges as the tracer does, for each source and thread. */
#pragma once

#include <stdint.h>

enum { FLOW_SOURCES = 128, MAX_FLOWS = 4096 };

struct flow {
	unsigned int source;
	int32_t tid;
	uint64_t instructions, digest, start, end;
};

struct flows {
	uint64_t period; /* if not 0, a flow starts again after this many instructions */
	struct flow *current[FLOW_SOURCES], all[MAX_FLOWS];
	unsigned int count;
};

void flows_set_thread(struct flows *flows, unsigned int source, int32_t tid);
void flows_add_range(struct flows *flows, unsigned int source, uint64_t start, uint64_t end,
		     uint64_t instructions);
/* Prints "INSTRUCTIONS DIGEST" for each flow that is not yet printed. */
void flows_finish(struct flows *flows);
