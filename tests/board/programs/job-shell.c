/* SPDX-License-Identifier: Apache-2.0 */
/*
 * `job-shell COMMAND...` runs a job on a terminal of its own, as a shell does, and prints what it
 * sees. It answers the job's prompts: ^Z to "stop?", and a line to any other. A job that stops is
 * brought back to the foreground. The job starts with an unusual signal state, to be passed on.
 */
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void become_job(char **command)
{
	sigset_t blocked;

	setpgid(0, 0);
	tcsetpgrp(STDIN_FILENO, getpid());
	signal(SIGTTOU, SIG_DFL);
	signal(SIGCHLD, SIG_IGN);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	_exit(execvp(command[0], command));
}

static _Noreturn void be_shell(char **command)
{
	int status;
	pid_t job;

	signal(SIGTTOU, SIG_IGN);
	job = fork();
	if (job == 0)
		become_job(command);
	while (waitpid(job, &status, WUNTRACED) == job && WIFSTOPPED(status)) {
		dprintf(STDOUT_FILENO, "shell: stopped by %d\n", WSTOPSIG(status));
		usleep(100000);
		killpg(job, SIGCONT);
	}
	dprintf(STDOUT_FILENO, "shell: status %#x\n", status);
	_exit(0);
}

int main(int argc, char **argv)
{
	struct termios plain = { .c_lflag = ICANON | ISIG | NOFLSH, .c_cflag = CS8 | CREAD };
	char line[256];
	FILE *screen;
	int master;

	plain.c_cc[VSUSP] = 'Z' - '@';
	if (argc < 2)
		return 2;
	if (forkpty(&master, NULL, &plain, NULL) == 0)
		be_shell(argv + 1);
	alarm(30);
	for (screen = fdopen(master, "r"); fgets(line, sizeof(line), screen);) {
		if (strncmp(line, "cstrace", strlen("cstrace")) != 0)
			fputs(line, stdout);
		fflush(stdout);
		if (strchr(line, '?'))
			dprintf(master, strcmp(line, "stop?\n") == 0 ? "\032" : "yes\n");
	}
	return 0;
}
