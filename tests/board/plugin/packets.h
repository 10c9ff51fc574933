/* SPDX-License-Identifier: Apache-2.0 */
/* Encodes ETMv4 instruction trace, and puts it on the trace bus. */
#pragma once

#include "instruction.h"

/* Zero all but @cpu, then send a sync. */
struct encoder {
	unsigned cpu;
	uint32_t atoms; /* not yet sent; bit 0 is the oldest */
	unsigned atom_count;
	unsigned bytes_since_sync;
	struct location history[3];
	uint64_t timestamp;
};

void packets_sync(struct encoder *encoder);
void packets_trace_on(struct encoder *encoder);
void packets_atom(struct encoder *encoder, bool taken);
void packets_flush_atoms(struct encoder *encoder);
void packets_address(struct encoder *encoder, struct location target);
void packets_address_with_context(struct encoder *encoder, struct location target,
				  uint32_t context_id);
void packets_exception(struct encoder *encoder, unsigned number, struct location resume);
void packets_exception_return(struct encoder *encoder);

/* @cycles have passed since the last cycle count. */
void packets_timestamp(struct encoder *encoder, uint64_t time, unsigned cycles);
void packets_cycle_count(struct encoder *encoder, unsigned above_threshold);
