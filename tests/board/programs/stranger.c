/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A neighbour. `stranger spin` is busy for ever, and `stranger fork` starts children for ever.
 * `stranger COUNT` is not one: it starts that many children, which call another function.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile unsigned sum;

/* Long blocks keep the board's log small. */
__attribute__((noipa)) static void secret(void)
{
	__asm__ volatile(".rept 200\n\tnop\n\t.endr");
	sum++;
}

__attribute__((noipa)) static void own_child(void)
{
	sum++;
}

static void call_in_child(void (*function)(void), useconds_t rest)
{
	if (fork() == 0) {
		function();
		_exit(0);
	}
	wait(NULL);
	usleep(rest);
}

int main(int argc, char **argv)
{
	const char *manner = argc > 1 ? argv[1] : "";

	while (strcmp(manner, "spin") == 0)
		secret();
	while (strcmp(manner, "fork") == 0)
		call_in_child(secret, 500);
	for (long count = strtol(manner, NULL, 10); count > 0; count--)
		call_in_child(own_child, 5000);
	return 0;
}
