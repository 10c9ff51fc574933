/* SPDX-License-Identifier: Apache-2.0 */
/* The program that `./run demo` traces. */
#include <stdbool.h>
#include <stdio.h>

static __attribute__((noinline)) bool is_prime(int number)
{
	for (int divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

int main(void)
{
	int count = 0;

	for (int number = 2; number < 10000; number++)
		count += is_prime(number);
	printf("%d primes below 10000\n", count);
	return 0;
}
