/* SPDX-License-Identifier: Apache-2.0 */
/* timed-sort ROUNDS: sorts through a callback that often, and prints the seconds that it took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noipa))

enum { LENGTH = 200 };

static unsigned values[LENGTH];

KEEP static int is_before(unsigned a, unsigned b)
{
	return a < b;
}

KEEP static void sort(int (*is_less)(unsigned, unsigned))
{
	for (int i = 1; i < LENGTH; i++)
		for (int j = i; j > 0 && is_less(values[j], values[j - 1]); j--) {
			unsigned held = values[j];

			values[j] = values[j - 1];
			values[j - 1] = held;
		}
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	double start = seconds();
	unsigned seed = 1;

	for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 1; round > 0; round--) {
		for (int i = 0; i < LENGTH; i++)
			values[i] = seed = seed * 1103515245 + 12345;
		sort(is_before);
	}
	return printf("%.6f\n", seconds() - start) < 0;
}
