/* SPDX-License-Identifier: Apache-2.0 */
/* Calls and loops whose counts are known. With the argument "b", round 700 takes another path. */
#include <unistd.h>

#define KEPT __attribute__((noipa))

/* In assembly, so that no compiler changes its length: 2 + 2 * rounds instructions. */
void spin(long rounds);
__asm__(".pushsection .text\n.globl spin\n.type spin, %function\n"
	"spin: nop\n1: subs x0, x0, 1\nb.ne 1b\nret\n.size spin, . - spin\n.popsection");

static volatile int sink;

KEPT static void leaf(void)
{
	spin(10); /* line: leaf */
	sink++;
}

KEPT static int fib(int n)
{
	volatile int sum = n < 2 ? n : fib(n - 1) + fib(n - 2); /* line: fib */

	return sum;
}

KEPT static void rare(void)
{
	sink--;
}

KEPT static void choose(int is_rare)
{
	if (is_rare) /* line: parting */
		rare(); /* line: rare */
	else
		leaf(); /* line: usual */
	sink++;
}

int main(int argc, char **argv)
{
	int is_b = argc > 1 && argv[1][0] == 'b';

	for (int i = 0; i < 1000; i++)
		choose(is_b & (i == 700)); /* line: loop */
	fib(15);
	for (int i = 0; i < 3; i++)
		sink = getppid() & 0;
	spin(5000);
	return 0;
}
