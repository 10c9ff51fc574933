/* SPDX-License-Identifier: Apache-2.0 */
/* Two processes of two threads each, which change CPU deep inside calls and run side by side. */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEPTH = 6, ROUNDS = 3 };

__attribute__((noipa)) static unsigned descend(unsigned depth, unsigned cpu)
{
	volatile unsigned sum = 0;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu % 2, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0)
		_exit(1);
	for (unsigned i = 0; i < 500; i++)
		sum += i;
	return depth ? descend(depth - 1, cpu + 1) + sum : sum;
}

static void *wander(void *first_cpu)
{
	for (int i = 0; i < ROUNDS; i++)
		descend(DEPTH, *(unsigned *)first_cpu);
	return NULL;
}

int main(void)
{
	unsigned cpus[] = { 0, 1 };
	pid_t child = fork();
	pthread_t thread;
	int status = 0;

	if (child < 0 || pthread_create(&thread, NULL, wander, &cpus[0]) != 0)
		return 1;
	wander(&cpus[1]);
	pthread_join(thread, NULL);
	return child && (waitpid(child, &status, 0) < 0 || status != 0);
}
