/* SPDX-License-Identifier: Apache-2.0 */
/* For job-shell: meets Ctrl-Z in each of the ways that programs do, and then reads a line. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t has_resumed, next_stop;

static void note_resumption(int number)
{
	has_resumed = number;
}

/* As an editor does: tidy the terminal, and then stop for real, or think better of it. */
static void suspend(int number)
{
	sigset_t own;

	dprintf(STDOUT_FILENO, "tidied\n");
	signal(number, SIG_DFL);
	sigemptyset(&own);
	sigaddset(&own, number);
	sigprocmask(SIG_UNBLOCK, &own, NULL);
	kill(getpid(), next_stop);
	has_resumed = 1;
}

static void meet_ctrl_z(void (*handler)(int), int stop)
{
	has_resumed = 0;
	next_stop = stop;
	signal(SIGTSTP, handler);
	dprintf(STDOUT_FILENO, "stop?\n");
	while (!has_resumed)
		usleep(10000);
	dprintf(STDOUT_FILENO, "resumed\n");
}

int main(void)
{
	struct sigaction child;
	sigset_t blocked;
	char line[16] = "";

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	sigaction(SIGCHLD, NULL, &child);
	for (int number = 1; number < SIGRTMIN; number++)
		if (sigismember(&blocked, number) > 0)
			dprintf(STDOUT_FILENO, "blocked %d\n", number);
	dprintf(STDOUT_FILENO, "ignores children: %d\n", child.sa_handler == SIG_IGN);
	signal(SIGCONT, note_resumption);
	meet_ctrl_z(SIG_DFL, 0);
	meet_ctrl_z(suspend, SIGTSTP);
	meet_ctrl_z(suspend, SIGSTOP);
	meet_ctrl_z(suspend, 0);
	dprintf(STDOUT_FILENO, "more?\n");
	return read(STDIN_FILENO, line, sizeof(line) - 1) < 0 ||
	       dprintf(STDOUT_FILENO, "%s", line) < 0;
}
