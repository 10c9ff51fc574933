/* SPDX-License-Identifier: Apache-2.0 */
/* Nearly all of the time goes to hot(), which is called 200 times. */
#define KEPT __attribute__((noinline))

static volatile unsigned int sink;

KEPT static void hot(unsigned int rounds)
{
	for (unsigned int i = 0; i < rounds; i++) {
		if (i % 10 == 3)
			sink *= 3; /* line: rare */
		sink += i; /* line: usual */
	}
}

KEPT static void warm(void)
{
	sink ^= 5;
}

KEPT static void cold(void)
{
	sink = 0;
}

int main(int argc, char **argv)
{
	(void)argv;
	for (int i = 0; i < 200; i++) {
		hot(499 + argc);
		warm();
	}
	if (argc > 5)
		cold();
	return 0;
}
