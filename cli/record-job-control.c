/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/record-job-control.h"

#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>

#include "common/util/cleanup.h"

enum { POLL_MILLISECONDS = 10 };

void job_control_add_signals(sigset_t *blocked)
{
	sigaddset(blocked, SIGTSTP);
	sigaddset(blocked, SIGTTIN);
	sigaddset(blocked, SIGTTOU);
}

/* @status is /proc/PID/stat, where the state follows the name. */
static bool is_stopped(int status)
{
	char line[256] = "";
	const char *name_end =
		pread(status, line, sizeof(line) - 1, 0) > 0 ? strrchr(line, ')') : NULL;

	return name_end && strncmp(name_end, ") T", 3) == 0;
}

/* Someone may continue or kill the command alone, and a stopped process cannot notice that. */
static _Noreturn void wake_parent_in_time(pid_t parent, int status)
{
	while (poll(NULL, 0, POLL_MILLISECONDS) >= 0 && getppid() == parent)
		if (!is_stopped(status))
			kill(parent, SIGCONT);
	_exit(EXIT_SUCCESS);
}

static void stop_self(int signal)
{
	sigset_t one, saved;

	sigemptyset(&one);
	sigaddset(&one, signal);
	kill(getpid(), signal);
	pthread_sigmask(SIG_UNBLOCK, &one, &saved);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

void job_control_stop_with(pid_t command, int signal)
{
	cleanup_close int status = -1;
	pid_t self = getpid(), waker;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/stat", command);
	status = open(path, O_RDONLY | O_CLOEXEC);
	if (!is_stopped(status) || (waker = fork()) < 0)
		return;
	if (waker == 0)
		wake_parent_in_time(self, status);
	stop_self(signal);
	kill(waker, SIGKILL);
	waitpid(waker, NULL, 0);
}
