/* SPDX-License-Identifier: Apache-2.0 */
/* `watchful COMMAND...` runs it as a shell would, and fails on any sign of job control. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SAW_JOB_CONTROL = 99 };

static void give_up(int signal)
{
	(void)signal;
	_exit(SAW_JOB_CONTROL);
}

int main(int argc, char **argv)
{
	int status;
	pid_t child;

	signal(SIGCONT, give_up);
	child = argc > 1 ? fork() : -1;
	if (child == 0)
		_exit(execvp(argv[1], argv + 1));
	if (child < 0 || waitpid(child, &status, WUNTRACED | WCONTINUED) < 0 || !WIFEXITED(status))
		return SAW_JOB_CONTROL;
	return WEXITSTATUS(status);
}
