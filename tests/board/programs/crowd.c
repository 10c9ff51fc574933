/* SPDX-License-Identifier: Apache-2.0 */
/* `crowd PROGRAM` has threads wake each other for a while; then one that is not the first execs. */
#include <pthread.h>
#include <unistd.h>

enum { THREADS = 8, ROUNDS = 10 };

static pthread_barrier_t barrier;

static void *mingle(void *command)
{
	char **arguments = command;

	for (int i = 0; i < ROUNDS; i++)
		pthread_barrier_wait(&barrier);
	if (arguments)
		execvp(arguments[0], arguments);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		if (argc < 2 || pthread_create(&thread, NULL, mingle, i ? NULL : argv + 1) != 0)
			return 1;
	return pause();
}
