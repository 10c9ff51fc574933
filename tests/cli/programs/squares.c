/* SPDX-License-Identifier: Apache-2.0 */
/* Calls sum_squares() three times, and then ends deep in a stack, as a crash would. */
#include <stdlib.h>
#include <unistd.h>

volatile int result;

static inline __attribute__((always_inline)) int square(int value)
{
	return value * value + result;
}

static __attribute__((noinline)) int sum_squares(int count)
{
	int sum = 0;

	for (int i = 0; i < count; i++)
		sum += square(i);
	return sum;
}

static __attribute__((noinline)) void give_up(void)
{
	_exit(0);
}

static __attribute__((noinline)) void work(int count)
{
	result = sum_squares(count);
	result = sum_squares(count + 1);
	result = sum_squares(count + 2);
	if (count)
		give_up();
}

int main(int argc, char **argv)
{
	work(argc > 1 ? (int)strtol(argv[1], NULL, 0) : 5);
	return 1;
}
