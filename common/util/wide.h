/* SPDX-License-Identifier: Apache-2.0 */
/* Fixed-point arithmetic that needs 128 bits on the way, for which 32-bit hosts have no type. */
#pragma once

#include <stdint.h>

/* The low 64 bits of (@a * @b) >> @shift. @shift is below 64. */
static inline uint64_t multiply_and_shift(uint64_t a, uint64_t b, unsigned int shift)
{
#ifdef __SIZEOF_INT128__
	return (unsigned __int128)a * b >> shift;
#else
	uint64_t a_low = (uint32_t)a, a_high = a >> 32, b_low = (uint32_t)b, b_high = b >> 32;
	uint64_t first = a_high * b_low + (a_low * b_low >> 32);
	uint64_t second = a_low * b_high + (uint32_t)first;
	uint64_t high = a_high * b_high + (first >> 32) + (second >> 32);

	return a * b >> shift | high << 1 << (63 - shift);
#endif
}

/* The low 64 bits of (@a << @shift) / @b. */
static inline uint64_t shift_and_divide(uint64_t a, unsigned int shift, uint64_t b)
{
	uint64_t quotient = a / b, rest = a % b;

	while (shift--) {
		uint64_t bit = rest >= b - rest;

		quotient = quotient << 1 | bit;
		rest = 2 * rest - bit * b;
	}
	return quotient;
}
