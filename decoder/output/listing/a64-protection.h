/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The instructions of -mbranch-protection, which open and close nearly every function of today's
 * distributions. Capstone 4 shows them as bare hints, or not at all.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct a64_text {
	const char *mnemonic;
	char operands[sizeof("x30, x30")];
};

/* False for any other instruction. */
bool a64_name_protection(uint32_t opcode, struct a64_text *text);
