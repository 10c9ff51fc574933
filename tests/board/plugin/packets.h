/* SPDX-License-Identifier: Apache-2.0 */
/* Encodes ETMv4 or ETE instruction trace, and sends it to the trace bus or the TRBE. */
#pragma once

#include "instruction.h"
#include "machine.h"

/* Zero all but @unit, then send a sync. */
struct encoder {
	const struct device *unit;
	bool discarding; /* after an overflow */
	uint32_t atoms; /* not yet sent; bit 0 is the oldest */
	unsigned atom_count;
	uint64_t bytes, bytes_at_sync;
	struct location history[3];
	uint64_t timestamp;
};

void packets_sync(struct encoder *encoder);
/* Discards all that follows, up to the next sync. */
void packets_overflow(struct encoder *encoder);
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
