/* SPDX-License-Identifier: Apache-2.0 */
/* Makes the rare events that a flight recorder is left running for. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <cstrace/trigger.h>

#define APART __attribute__((noinline))

static int *volatile nowhere;
static volatile long total;

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void move_to(long cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

APART static void step(void)
{
	total++;
}

APART static void fall(void)
{
	*nowhere = 1;
}

static void start_neighbours(long count)
{
	for (long i = 0; i < count; i++)
		if (fork() == 0) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			move_to(i ? i + 1 : 0);
			for (;;)
				step();
		}
	move_to(1);
	/* They fill a ring several times. */
	usleep(count ? 100000 : 0);
}

/* Wakes and dies at once on CPU 1. */
static void crash_quietly(long neighbours)
{
	start_neighbours(neighbours);
	fall();
}

static void crash_twice(long neighbours)
{
	start_neighbours(neighbours);
	for (int i = 0; i < 2; i++)
		if (fork() == 0) {
			usleep(1000 + i * 50000);
			fall();
		}
	wait(NULL);
	wait(NULL);
}

APART static void stall(void)
{
	for (int i = 0; i < 1000; i++)
		step();
	usleep(8000);
	step();
}

APART static void handle(int is_slow)
{
	if (is_slow)
		stall();
	step();
	total++;
}

/* One call in each @period is slow, in its middle. It prints the nanoseconds of a quick one. */
static void serve(long count, long period)
{
	long long begun = now();

	for (long i = 0; i < count; i++) {
		if (i == period / 2)
			printf("%lld\n", (now() - begun) / (i ?: 1));
		handle(i % period == period / 2);
		if (i % period == period - 1)
			usleep(200000);
	}
}

APART static void notice(const char *label)
{
	cst_trigger(label);
}

APART static void afterwards(void)
{
	total++;
}

/* It prints the nanoseconds of a request, and its own name after them. */
static void ask(long count, const char *label)
{
	long long spent = 0;
	char name[16];

	for (long i = 0; i < count; i++) {
		long long begun = now();

		notice(label);
		spent += now() - begun;
		usleep(20000);
		afterwards();
		usleep(100000);
	}
	prctl(PR_GET_NAME, name);
	printf("%lld %s\n", spent / (count ?: 1), name);
}

int main(int argc, char **argv)
{
	long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

	if (argc == 3 && strcmp(argv[1], "quiet") == 0)
		crash_quietly(number);
	else if (argc == 3 && strcmp(argv[1], "twice") == 0)
		crash_twice(number);
	else if (argc == 4 && strcmp(argv[1], "serve") == 0)
		serve(number, strtol(argv[3], NULL, 10));
	else if (argc == 4 && strcmp(argv[1], "ask") == 0)
		ask(number, argv[3]);
	else
		return 2;
	return 0;
}
