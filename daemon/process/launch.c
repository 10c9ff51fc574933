/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/launch.h"

#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/util/text.h"

static bool is_runnable(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return false;
	errno = S_ISDIR(status.st_mode) ? EISDIR : EACCES;
	return S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static char *search_path(const char *name)
{
	const char *folder = getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin", *end;

	do {
		cleanup_free char *path = NULL;

		end = strchrnul(folder, ':');
		path = end == folder ? text_format("./%s", name)
				     : text_format("%.*s/%s", (int)(end - folder), folder, name);
		if (path && is_runnable(path))
			return TAKE(path);
		folder = end + 1;
	} while (*end);
	return NULL;
}

char *launch_find(const char *name, struct cst_error **error)
{
	char *path = NULL;

	if (!strchr(name, '/')) {
		if ((path = search_path(name)))
			return path;
		error_set(error, CST_ERROR_NOT_FOUND, "%s: command not found", name);
		if (is_runnable(name))
			error_hint(error, "to run the one in this folder, write ./%s", name);
	} else if (!is_runnable(name)) {
		error_set(error, CST_ERROR_NOT_FOUND, "cannot run %s: %s", name, strerror(errno));
	} else if (!(path = strdup(name))) {
		error_no_memory(error);
	}
	return path;
}

/* It keeps the CPUs that it would have had, as far as they are traced. */
static int confine(const cpu_set_t *cpus)
{
	cpu_set_t own;

	if (sched_getaffinity(0, sizeof(own), &own) < 0)
		return -1;
	CPU_AND(&own, &own, cpus);
	return sched_setaffinity(0, sizeof(own), CPU_COUNT(&own) ? &own : cpus);
}

static _Noreturn void become_command(const char *program, char *const *arguments,
				     const cpu_set_t *cpus, int parent)
{
	sigset_t none;
	int cause;

	sigemptyset(&none);
	if (read(parent, &cause, 1) == 1 && confine(cpus) == 0 &&
	    sigprocmask(SIG_SETMASK, &none, NULL) == 0)
		execvp(program, arguments);
	cause = errno;
	send(parent, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(127);
}

static int await_exec(pid_t pid, const char *program, int child, struct cst_error **error)
{
	int status, cause;

	while (waitpid(pid, &status, __WALL) == pid && WIFSTOPPED(status)) {
		if (status >> 16 == PTRACE_EVENT_EXEC)
			return pid;
		ptrace(PTRACE_CONT, pid, 0, status >> 16 ? 0 : WSTOPSIG(status));
	}
	if (recv(child, &cause, sizeof(cause), MSG_DONTWAIT) != sizeof(cause))
		return error_set(error, CST_ERROR_SYSTEM, "%s was killed before it began", program);
	error_from_errno(error, cause, "cannot run %s", program);
	return cause == ENOENT ? error_hint(error, "its interpreter or loader is missing") : -1;
}

pid_t launch_stopped(const char *program, char *const *arguments, const cpu_set_t *cpus,
		     struct cst_error **error)
{
	const long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
			     PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
	cleanup_close int child = -1;
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_from_errno(error, errno, "cannot start %s", program);
	child = ends[0];
	pid = fork();
	if (pid == 0) {
		close(child);
		become_command(program, arguments, cpus, ends[1]);
	}
	close_at_exit(&ends[1]);
	if (pid < 0)
		return error_from_errno(error, errno, "cannot start %s", program);
	if (ptrace(PTRACE_SEIZE, pid, 0, options) < 0 || send(child, "", 1, MSG_NOSIGNAL) < 0) {
		error_from_errno(error, errno, "cannot follow %s with ptrace", program);
		launch_cancel(pid);
		return error_hint(error,
				  "leave the debugger or sandbox that forbids it, or use --pid");
	}
	return await_exec(pid, program, child, error);
}

void launch_cancel(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, __WALL);
}
