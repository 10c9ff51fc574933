/* SPDX-License-Identifier: Apache-2.0 */
/* Runs a known number of instructions, and prints how many that was for each microsecond. */
#include <stdio.h>
#include <time.h>

enum { ROUNDS = 10000000, INSTRUCTIONS_PER_ROUND = 2 };

static long microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int main(void)
{
	long rounds = ROUNDS, start = microseconds();

	__asm__ volatile("1: subs %0, %0, 1\nb.ne 1b" : "+r"(rounds) : : "cc");
	return printf("%ld\n", ROUNDS * INSTRUCTIONS_PER_ROUND / (microseconds() - start)) < 0;
}
