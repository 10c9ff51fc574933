/* SPDX-License-Identifier: Apache-2.0 */
/* Two threads call one function at the same time, and then the process becomes its arguments. */
#include <pthread.h>
#include <unistd.h>

static pthread_barrier_t start;

__attribute__((noipa)) static void tick(void)
{
	for (volatile int i = 0; i < 50; i++)
		continue;
}

__attribute__((noipa)) static void *run(void *unused)
{
	pthread_barrier_wait(&start);
	for (int i = 0; i < 100; i++)
		tick();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	pthread_barrier_init(&start, NULL, 2);
	pthread_create(&thread, NULL, run, NULL);
	run(NULL);
	pthread_join(thread, NULL);
	return argc > 1 ? execv(argv[1], argv + 1) : 0;
}
