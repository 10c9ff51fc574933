/* SPDX-License-Identifier: Apache-2.0 */
/* Flow that is no plain call or return. Each at_ function runs where its callers are known. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#define KEPT __attribute__((noipa))
#define MARK(name)                                                                                 \
	KEPT static void name(void)                                                                \
	{                                                                                          \
		sink++;                                                                            \
	}

static volatile int sink;
static jmp_buf landing;
static sigjmp_buf signal_landing;

MARK(at_tail)
MARK(at_bottom)
MARK(at_landing)
MARK(at_nested_landing)
MARK(at_handler)
MARK(at_resumption)
MARK(at_escape)
MARK(at_callback)
MARK(at_end)

KEPT static void tail_b(void (*next)(void))
{
	next();
}

KEPT static void tail_a(void)
{
	tail_b(at_tail);
}

static int is_odd(int n);

KEPT static int is_even(int n)
{
	return n ? is_odd(n - 1) : 1;
}

KEPT static int is_odd(int n)
{
	return n ? is_even(n - 1) : 0;
}

KEPT static void dive(int depth)
{
	if (depth) {
		dive(depth - 1);
	} else {
		at_bottom();
		if (sink)
			longjmp(landing, 1);
	}
	sink++;
}

KEPT static void jumper(void)
{
	if (setjmp(landing))
		at_landing();
	else
		dive(2);
	sink++;
}

/* The jump lands in the middle of a recursion. */
KEPT static void nested(int depth)
{
	if (depth == 0)
		longjmp(landing, 1);
	if (depth != 3)
		nested(depth - 1);
	else if (!setjmp(landing))
		nested(2);
	else
		at_nested_landing();
	sink++;
}

KEPT static void handler(int number)
{
	if (number == SIGUSR2)
		siglongjmp(signal_landing, 1);
	at_handler();
	sink++;
}

KEPT static void signaller(void)
{
	signal(SIGUSR1, handler);
	signal(SIGUSR2, handler);
	raise(SIGUSR1);
	at_resumption();
	if (sigsetjmp(signal_landing, 1))
		at_escape();
	else
		raise(SIGUSR2);
	sink++;
}

KEPT static int compare(const void *a, const void *b)
{
	at_callback();
	return *(const int *)a - *(const int *)b;
}

int main(void)
{
	int numbers[] = { 2, 1 };

	tail_a();
	sink += is_even(10000);
	jumper();
	nested(4);
	signaller();
	qsort(numbers, 2, sizeof(*numbers), compare);
	at_end();
	return 0;
}
