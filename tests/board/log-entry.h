/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include <stdint.h>

/* A range of instructions, as the board writes it to its log. */
struct log_entry {
	uint64_t start;
	uint32_t size, count, cpu, tid;
};
