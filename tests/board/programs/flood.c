/* SPDX-License-Identifier: Apache-2.0 */
/*
 * flood busy|bursts|threads MEBIBYTES: makes at least that much trace, at over half a byte for each
 * instruction. `bursts` sleeps between its bursts, and `threads` makes that much on every CPU.
 * Compile it with -O2, which turns its calls into jumps.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each hop takes an atom and a five-byte address, since the functions lie far apart. */
enum { BYTES_PER_HOP = 6, STONES = 8, BURSTS = 7, NAP_MICROSECONDS = 150000 };

typedef void stone(unsigned long hops, unsigned value);
static stone *const stones[STONES + 1];

/*
 * It jumps one or two stones on, so the unit never has the target among its last three addresses.
 * With no hops left it jumps to the shore, without a branch.
 */
#define STONE(number)                                                                              \
	__attribute__((noipa, aligned(1 << 18))) static void stone##number(unsigned long hops,     \
									   unsigned value)         \
	{                                                                                          \
		unsigned next = 1 + ((number) + 1 + (value >> 31)) % STONES;                       \
                                                                                                   \
		stones[next & (long)-hops >> 63](hops - 1, value * 69069 + 1);                     \
	}

/* clang-format off */
STONE(0) STONE(1) STONE(2) STONE(3) STONE(4) STONE(5) STONE(6) STONE(7)

static void shore(unsigned long hops, unsigned value)
/* clang-format on */
{
	(void)hops, (void)value;
}

static stone *const stones[] = { shore,	 stone0, stone1, stone2, stone3,
				 stone4, stone5, stone6, stone7 };

static void *hop(void *count)
{
	stone0((unsigned long)count, 1);
	return NULL;
}

static void hop_in_bursts(unsigned long hops)
{
	for (int i = 0; i < BURSTS; i++) {
		usleep(NAP_MICROSECONDS);
		hop((void *)(hops / BURSTS + 1));
	}
}

static void hop_on_every_cpu(unsigned long hops)
{
	static pthread_t threads[CPU_SETSIZE];
	cpu_set_t cpus;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (int i = 0; i < CPU_COUNT(&cpus); i++)
		if (pthread_create(&threads[i], NULL, hop, (void *)hops) != 0)
			abort();
	for (int i = 0; i < CPU_COUNT(&cpus); i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	unsigned long hops;

	if (argc != 3)
		return fputs("usage: flood busy|bursts|threads MEBIBYTES\n", stderr), 2;
	hops = (strtoul(argv[2], NULL, 10) << 20) / BYTES_PER_HOP;
	if (strcmp(argv[1], "bursts") == 0)
		hop_in_bursts(hops);
	else if (strcmp(argv[1], "threads") == 0)
		hop_on_every_cpu(hops);
	else
		hop((void *)hops);
	return 0;
}
