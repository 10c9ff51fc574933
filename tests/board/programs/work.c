/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Something to trace: recursion, loops, indirect calls, a page fault and system calls.
 * `work [ROUNDS]` runs about 38,000 instructions a round. Built with -ffreestanding -nostdlib
 * -static, it runs the same instructions every time, and under any kernel.
 */
#include <asm/unistd.h>

#define KEEP __attribute__((noipa))
#ifndef DEFAULT_ROUNDS
#define DEFAULT_ROUNDS 3
#endif

/* Debian's 32-bit compiler makes T32, so this puts calls between both instruction sets. */
#ifdef INTERWORK
#define OTHER_ISA __attribute__((target("arm")))
#else
#define OTHER_ISA
#endif

static volatile unsigned char untouched[3 * 4096];

KEEP OTHER_ISA static unsigned fib(unsigned n)
{
	return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

KEEP static unsigned collatz(unsigned n)
{
	unsigned steps = 0;

	for (; n > 1; steps++)
		n = n & 1 ? 3 * n + 1 : n / 2;
	return steps;
}

KEEP static unsigned work(unsigned long rounds)
{
	static unsigned (*volatile const table[])(unsigned) = { fib, collatz };
	unsigned sum = 0;

	for (unsigned long i = 0; i < 4 * rounds; i++)
		sum += table[i & 1](7 + i % 12);
	untouched[8192] = sum;
	return sum;
}

#if __STDC_HOSTED__
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : DEFAULT_ROUNDS;

	return printf("work: %u\n", work(rounds)) < 0;
}
#else
static void system_call(long number)
{
#ifdef __aarch64__
	register long selector __asm__("x8") = number, argument __asm__("x0") = 0;
#else
	register long selector __asm__("r7") = number, argument __asm__("r0") = 0;
#endif
	__asm__ volatile("svc 0" : "+r"(argument) : "r"(selector) : "memory");
}

void _start(void)
{
	system_call(__NR_getpid);
	work(DEFAULT_ROUNDS);
	system_call(__NR_exit);
}
#endif
