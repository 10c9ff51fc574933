/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Finds writable code that may have changed and changed back between two looks of the recorder's.
 * Each change needs a synchronisation, so that is code which ran between two of them with no look.
 */
#pragma once

#include "decoder/input/capture.h"

/* A synchronisation this close to a look may be for code that was written on its other side. */
#define LOOK_GUARD_NS 100000
/* In place of an address: the process synchronised its caches. */
#define SYNCHRONISATION UINT64_MAX

struct code_doubts {
	struct cst_capture *capture;
	struct hash_map processes; /* those that had writable code */
};

/* All of these give false when memory runs out. @doubts starts zeroed. */
bool code_doubts_begin(struct code_doubts *doubts, struct cst_capture *capture);
/* Takes what a process ran, in order of time. */
bool code_doubts_take(struct code_doubts *doubts, int32_t pid, uint64_t address, uint64_t time_ns);
/* Adds what was found to the capture's entries. */
bool code_doubts_end(struct code_doubts *doubts);
void code_doubts_free(struct code_doubts *doubts);
