/* SPDX-License-Identifier: Apache-2.0 */
/* The A64 instructions whose last operand is an address, which they hold as a distance. */
#pragma once

#include <stdint.h>

struct a64_address {
	uint32_t field; /* the bits that hold the distance, or 0 for any other instruction */
	uint64_t address;
};

struct a64_address a64_find_address(uint32_t opcode, uint64_t here);
