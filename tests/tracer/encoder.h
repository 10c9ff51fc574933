/* SPDX-License-Identifier: Apache-2.0 */
/* Writes the packets of one ETMv4 or ETE. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* With an @id of 0 there are no formatter frames, and with a @threshold of 0 no cycle counts. */
void encoder_start(FILE *file, uint8_t id, unsigned int threshold);
uint64_t encoder_bytes_since_sync(void);
/* Writes all that waits, up to the end of a frame. */
void encoder_flush(void);

void put_sync(void);
void put_trace_on(void);
void put_atom(bool taken);
void put_address(uint64_t address);
void put_address_with_context(uint64_t address);
void put_syscall(uint64_t return_address);
void put_timestamp(uint64_t time, unsigned int cycles);
void put_cycle_count(unsigned int cycles);
void put_commit(unsigned int count);
/* Drops the last @cancelled atoms, and reverses the one before them. */
void put_mispredict(unsigned int cancelled);
