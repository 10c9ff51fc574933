/* SPDX-License-Identifier: Apache-2.0 */
/* Calls of every shape: into a library, inlined, recursive and in tail position. */
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noipa))

unsigned plugin_run(unsigned count);

volatile unsigned total;

NOINLINE static void leaf(unsigned number)
{
	total += number;
}

static inline void inlined(unsigned number)
{
	leaf(number); /* in inlined */
	total++;
}

NOINLINE static void outer(unsigned number)
{
	inlined(number);
	total++;
}

NOINLINE static void pass_on(unsigned number)
{
	outer(number + 1);
}

NOINLINE static void descend(unsigned depth)
{
	if (depth)
		descend(depth - 1); /* the recursion */
	total++; /* after the recursion */
}

int main(void)
{
	total = plugin_run(3); /* the first call */
	descend(5); /* the second call */
	pass_on(7); /* the third call */
	for (unsigned i = 0; i < 10; i++)
		total += plugin_run(i == 6 ? 3000 : 10); /* in the loop */
	printf("%u\n", total); /* after the loop */
	return 0;
}
