/* SPDX-License-Identifier: Apache-2.0 */
/* Works a little, then dies or survives as its argument says. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static int *volatile nowhere;

__attribute__((noinline)) static int collatz(unsigned int number)
{
	int steps = 0;

	for (; number != 1; steps++)
		number = number % 2 ? 3 * number + 1 : number / 2;
	return steps;
}

__attribute__((noinline)) static void *fall(void *unused)
{
	for (unsigned int number = getpid(), left = 200; left; left--)
		number += collatz(number);
	*nowhere = collatz(getpid());
	return unused;
}

static void leave(int number)
{
	_exit(number != SIGSEGV);
}

int main(int argc, char **argv)
{
	const char *manner = argc > 1 ? argv[1] : "";
	pthread_t thread;

	printf("%d\n", getpid());
	fflush(stdout);
	if (strcmp(manner, "unlink") == 0)
		unlink(argv[0]);
	if (strcmp(manner, "rename") == 0)
		prctl(PR_SET_NAME, "a\n\033[2J\xff\xef\xb7\x90");
	if (strcmp(manner, "handled") == 0)
		signal(SIGSEGV, leave);
	if (strcmp(manner, "abort") == 0)
		abort();
	if (strcmp(manner, "thread") == 0 && pthread_create(&thread, NULL, fall, NULL) == 0)
		pthread_join(thread, NULL);
	fall(NULL);
	return 1;
}
