/* SPDX-License-Identifier: Apache-2.0 */
/* The ./program of the manual, with the functions that its examples name. */
#include <string.h>
#include <unistd.h>

static volatile int sum;

static __attribute__((noinline)) void choose(int is_rare)
{
	if (is_rare)
		sum = 0;
}

static __attribute__((noinline)) void parse_header(int number)
{
	sum += number;
}

static __attribute__((noinline)) void parse(int count, int is_bad)
{
	for (int i = 0; i < count; i++) {
		parse_header(i);
		choose(is_bad);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	do
		parse(1000, strcmp(mode, "bad") == 0);
	while (strcmp(mode, "forever") == 0 && usleep(2000) == 0);
	return 0;
}
