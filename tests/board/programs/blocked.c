/* SPDX-License-Identifier: Apache-2.0 */
/*
 * `blocked ROUNDS` has a thread asleep in each of several system calls while the first thread is
 * busy, and then lets each call succeed. It prints all that a pause could have changed. With a
 * second argument, it is a real-time program.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

enum { SIZE = 1 << 20, LINE = 256, KEYS = 8 };

struct sleeper {
	const char *name;
	long (*call)(void);
	pthread_t thread;
	_Atomic pid_t tid;
	_Atomic bool has_returned;
	long result, switches;
	int error;
};

static char bytes[SIZE];
static int pipe_ends[2], sent[2], received[2], polled[2], master, slave;
static sigset_t awaited;
static volatile sig_atomic_t signals_seen;
static volatile unsigned sum;

static long call_write(void)
{
	return write(pipe_ends[1], bytes, SIZE);
}

static long call_send(void)
{
	return send(sent[0], bytes, SIZE, 0);
}

static long call_recv(void)
{
	char both[2];

	return recv(received[0], both, sizeof(both), MSG_WAITALL);
}

static long call_epoll_wait(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0);

	epoll_ctl(epoll, EPOLL_CTL_ADD, polled[0], &event);
	return epoll_wait(epoll, &event, 1, 1000000);
}

static long call_sigtimedwait(void)
{
	return sigtimedwait(&awaited, NULL, &(struct timespec){ .tv_sec = 1000 });
}

static long call_read(void)
{
	char keys[KEYS];

	return read(slave, keys, sizeof(keys));
}

static struct sleeper sleepers[] = {
	{ .name = "write", .call = call_write },
	{ .name = "send", .call = call_send },
	{ .name = "recv", .call = call_recv },
	{ .name = "epoll_wait", .call = call_epoll_wait },
	{ .name = "sigtimedwait", .call = call_sigtimedwait },
	{ .name = "read", .call = call_read },
};
#define EACH_SLEEPER(it)                                                                           \
	for (struct sleeper *it = sleepers; it < sleepers + sizeof(sleepers) / sizeof(*it); it++)

static void *sleep_in_call(void *argument)
{
	struct sleeper *sleeper = argument;

	sleeper->tid = gettid();
	sleeper->result = sleeper->call();
	sleeper->error = sleeper->result < 0 ? errno : 0;
	sleeper->has_returned = true;
	return NULL;
}

/* What follows @key in the thread's status. */
static const char *status_of(pid_t tid, const char *key)
{
	static char line[LINE];
	FILE *status;

	snprintf(line, sizeof(line), "/proc/self/task/%d/status", tid);
	status = fopen(line, "r");
	if (!status)
		return "gone\n";
	while (fgets(line, sizeof(line), status) && strncmp(line, key, strlen(key)) != 0)
		;
	fclose(status);
	return line + strlen(key) + 1;
}

static long switches_of(pid_t tid)
{
	return strtol(status_of(tid, "voluntary_ctxt_switches:"), NULL, 10);
}

static void count_signal(int number)
{
	(void)number;
	signals_seen++;
}

/* Each call that can return less than was asked for already has part of it. */
static void prepare(void)
{
	struct termios raw;
	sigset_t blocked;

	signal(SIGCONT, count_signal);
	signal(SIGTRAP, count_signal);
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGUSR2);
	blocked = awaited;
	sigaddset(&blocked, SIGCONT);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	kill(getpid(), SIGCONT);
	if (pipe(pipe_ends) || pipe(polled) || socketpair(AF_UNIX, SOCK_STREAM, 0, sent) ||
	    socketpair(AF_UNIX, SOCK_STREAM, 0, received) || write(received[1], "a", 1) != 1 ||
	    openpty(&master, &slave, NULL, NULL, NULL) || tcgetattr(slave, &raw))
		exit(2);
	cfmakeraw(&raw);
	raw.c_cc[VMIN] = KEYS;
	if (tcsetattr(slave, TCSANOW, &raw) || write(master, "1234", KEYS / 2) != KEYS / 2)
		exit(2);
}

static void empty(int fd, const struct sleeper *writer)
{
	static char scratch[SIZE];

	fcntl(fd, F_SETFL, O_NONBLOCK);
	while (!writer->has_returned)
		if (read(fd, scratch, sizeof(scratch)) <= 0)
			usleep(1000);
}

static void satisfy(void)
{
	empty(pipe_ends[0], &sleepers[0]);
	empty(sent[1], &sleepers[1]);
	kill(getpid(), SIGUSR2);
	if (write(received[1], "b", 1) < 0 || write(polled[1], "c", 1) < 0 ||
	    write(master, "5678", KEYS / 2) < 0)
		exit(2);
}

__attribute__((noipa)) static void heads(void)
{
	sum++;
}

__attribute__((noipa)) static void tails(void)
{
	sum--;
}

__attribute__((noipa)) static void toss(void)
{
	static void (*volatile const sides[])(void) = { heads, tails };
	static unsigned seed = 1;

	for (int i = 0; i < 1000; i++, seed = seed * 1103515245 + 12345)
		sides[seed >> 30 & 1]();
}

int main(int argc, char **argv)
{
	static const char *const keys[] = { "TracerPid:", "SigPnd:", "ShdPnd:",	      "SigBlk:",
					    "SigIgn:",	  "SigCgt:", "Cpus_allowed:", NULL };

	if (argc > 2 &&
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 50 }) < 0)
		return 2;
	prepare();
	EACH_SLEEPER(sleeper)
	pthread_create(&sleeper->thread, NULL, sleep_in_call, sleeper);
	usleep(200000);
	EACH_SLEEPER(sleeper)
	sleeper->switches = switches_of(sleeper->tid);
	for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0; rounds > 0; rounds--)
		toss();
	EACH_SLEEPER(sleeper)
	printf("%s was woken %ld times\n", sleeper->name,
	       switches_of(sleeper->tid) - sleeper->switches);
	satisfy();
	EACH_SLEEPER(sleeper)
	{
		pthread_join(sleeper->thread, NULL);
		printf("%s = %ld, errno %d\n", sleeper->name, sleeper->result, sleeper->error);
	}
	for (const char *const *key = keys; *key; key++)
		printf("%s %s", *key, status_of(getpid(), *key));
	return printf("signals %d, policy %d\n", signals_seen, sched_getscheduler(0)) < 0;
}
