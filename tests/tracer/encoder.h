/* SPDX-License-Identifier: Apache-2.0 */
/* Writes the packets of one ETMv4 into formatter frames. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

void encoder_start(FILE *file, uint8_t id);
bool encoder_needs_sync(void);
void encoder_finish(void);

void put_sync(void);
void put_trace_on(void);
void put_atom(bool taken);
void put_address(uint64_t address);
void put_address_with_context(uint64_t address);
void put_syscall(uint64_t return_address);
void put_timestamp(uint64_t time);
