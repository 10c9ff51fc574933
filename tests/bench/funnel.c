/* SPDX-License-Identifier: Apache-2.0 */
/*
 * funnel FIRST-ID FILE...: interleaves unframed sources on standard output, in bursts of a few
 * words as a CoreSight funnel does. Their trace IDs count up from FIRST-ID.
 */
#include <err.h>
#include <stdlib.h>

#include "tests/tracer/formatter.h"

enum { MAX_SOURCES = 64, WORD = 4, LONGEST_BURST = 8 };

int main(int argc, char **argv)
{
	struct formatter formatter = { .file = stdout };
	int count = argc - 2, left = count;
	FILE *sources[MAX_SOURCES];
	unsigned int seed = 1;

	if (count < 1 || count > MAX_SOURCES)
		errx(2, "usage: funnel FIRST-ID FILE...");
	unsigned long first_id = strtoul(argv[1], NULL, 0);

	for (int i = 0; i < count; i++) {
		sources[i] = fopen(argv[i + 2], "re");
		if (!sources[i])
			err(1, "%s", argv[i + 2]);
	}
	while (left) {
		int i = rand_r(&seed) % count, burst = WORD * (1 + rand_r(&seed) % LONGEST_BURST);

		for (; sources[i] && burst; burst--) {
			int byte = getc_unlocked(sources[i]);

			if (byte == EOF) {
				fclose(sources[i]);
				sources[i] = NULL;
				left--;
			} else {
				formatter_put(&formatter, first_id + i, byte);
			}
		}
	}
	formatter_flush(&formatter);
	return ferror(stdout) || fclose(stdout) != 0;
}
