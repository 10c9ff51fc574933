/* SPDX-License-Identifier: Apache-2.0 */
/* Two threads that change CPU in mid-call, a sleep, and timer signals that land anywhere. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

enum { MOVES = 10, SIGNALS = 5, NAP_MICROSECONDS = 50000 };

static volatile int sink, signals;

KEPT static void arrived(void)
{
	sink++;
}

KEPT static void move(long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
	arrived();
}

KEPT static void *wander(void *first)
{
	for (long i = 0; i < MOVES; i++)
		move((i + (first != NULL)) % 2);
	return NULL;
}

KEPT static void nap(void)
{
	usleep(NAP_MICROSECONDS);
}

KEPT static void on_alarm(int number)
{
	signals += number == SIGALRM;
}

KEPT static void busy(void)
{
	sink++;
}

KEPT static void await_signals(void)
{
	static const struct itimerval soon = { .it_value.tv_usec = 300 };

	signal(SIGALRM, on_alarm);
	for (int i = 0; i < SIGNALS; i++) {
		setitimer(ITIMER_REAL, &soon, NULL);
		while (signals == i)
			busy();
	}
}

int main(void)
{
	pthread_t other;

	pthread_create(&other, NULL, wander, "other");
	wander(NULL);
	pthread_join(other, NULL);
	nap();
	await_signals();
	return 0;
}
