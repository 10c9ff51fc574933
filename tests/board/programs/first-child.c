/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Built with -ffreestanding -nostdlib -static. Its only thread starts a second, which shares its
 * memory and so meets no page fault: it has called a function and ended within a microsecond.
 */
#include <asm/unistd.h>
#include <linux/sched.h>

__attribute__((noipa)) static void greet(void)
{
	__asm__ volatile("");
}

static inline __attribute__((always_inline)) long system_call(long number, long first)
{
	register long selector __asm__("x8") = number, result __asm__("x0") = first;
	register long second __asm__("x1") = 0, third __asm__("x2") = 0;

	__asm__ volatile("svc 0"
			 : "+r"(result)
			 : "r"(selector), "r"(second), "r"(third)
			 : "memory");
	return result;
}

void _start(void)
{
	greet();
	if (system_call(__NR_clone, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD) == 0)
		greet();
	system_call(__NR_exit, 0);
}
