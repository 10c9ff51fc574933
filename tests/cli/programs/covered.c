/* SPDX-License-Identifier: Apache-2.0 */
/* A comment gives how often its line runs. With an argument, the program calls refuse() once. */
#define KEPT __attribute__((noipa))

static volatile int sink;

static inline __attribute__((always_inline)) void bump(int step)
{
	sink += step; /* runs: 110 */
}

KEPT static void refuse(int code)
{
	if (code > 3) /* runs: 0 */
		sink = code; /* runs: 0 */
}

KEPT static void third(int round)
{
	sink ^= round; /* runs: 34 */
}

KEPT static void drain(volatile int *left)
{
	do
		--*left; /* runs: 7 */
	while (*left);
}

int main(int argc, char **argv)
{
	volatile int left = 7;

	(void)argv;
	for (int i = 0; i < 100; i++) {
		if (i % 3 == 0) /* runs: 100 */
			third(i); /* runs: 34 */
		bump(1); /* runs: 100 */
		if (left == i + 1000) /* runs: 100 */
			sink = 12345; /* runs: 0 */
	}
	while (left++ < 17)
		bump(2); /* runs: 10 */
	left = 7;
	drain(&left); /* runs: 1 */
	if (argc > 1) /* runs: 1 */
		refuse(argc); /* runs: 0 */
	return 0;
}
