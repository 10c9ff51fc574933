/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/child.h"

#include <string.h>
#include <sys/signalfd.h>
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

static char *find_program(const char *name, struct cst_error **error)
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

static _Noreturn void await_turn(const char *program, char *const *arguments, const sigset_t *mask,
				 int parent)
{
	int cause;

	if (read(parent, &cause, 1) != 1)
		_exit(127);
	sigprocmask(SIG_SETMASK, mask, NULL);
	execvp(program, arguments);
	cause = errno;
	send(parent, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(127);
}

static int make_child(struct child *child, char *const *arguments, const sigset_t *mask,
		      struct cst_error **error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_from_errno(error, errno, "cannot start %s", child->program);
	child->socket = ends[0];
	child->pid = fork();
	if (child->pid == 0) {
		close(ends[0]);
		await_turn(child->program, arguments, mask, ends[1]);
	}
	close_at_exit(&ends[1]);
	if (child->pid < 0)
		return error_from_errno(error, errno, "cannot start %s", child->program);
	/* If it were ignored, the kernel would throw the exit status away. */
	signal(SIGCHLD, SIG_DFL);
	return 0;
}

struct child *child_new(char *const *arguments, const sigset_t *mask, struct cst_error **error)
{
	CLEANUP(child_free) struct child *child = malloc(sizeof(*child));
	sigset_t signals;

	if (!child) {
		error_no_memory(error);
		return NULL;
	}
	*child = (struct child){ .socket = -1 };
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &signals, &child->saved_mask);
	child->news = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	if (child->news < 0) {
		error_from_errno(error, errno, "cannot watch %s", arguments[0]);
		return NULL;
	}
	child->program = find_program(arguments[0], error);
	if (!child->program || make_child(child, arguments, mask ?: &child->saved_mask, error) < 0)
		return NULL;
	return TAKE(child);
}

void child_free(struct child *child)
{
	if (!child)
		return;
	if (child->pid > 0 && !child->has_begun && !child->has_exited) {
		kill(child->pid, SIGKILL);
		waitpid(child->pid, NULL, 0);
	}
	close_at_exit(&child->socket);
	close_at_exit(&child->news);
	pthread_sigmask(SIG_SETMASK, &child->saved_mask, NULL);
	free(child->program);
	free(child);
}

/* It keeps the CPUs that it would have had, as far as they are traced. */
static int confine(pid_t pid, const cpu_set_t *cpus)
{
	cpu_set_t own, traced;

	if (sched_getaffinity(pid, sizeof(own), &own) < 0)
		return -1;
	CPU_AND(&traced, &own, cpus);
	if (CPU_EQUAL(&traced, &own))
		return 0;
	return sched_setaffinity(pid, sizeof(traced), CPU_COUNT(&traced) ? &traced : cpus);
}

int child_begin(struct child *child, const cpu_set_t *cpus, struct cst_error **error)
{
	if (confine(child->pid, cpus) < 0 || send(child->socket, "", 1, MSG_NOSIGNAL) < 0)
		return error_from_errno(error, errno, "cannot run %s", child->program);
	child->has_begun = true;
	return 0;
}

static int check_exec(const struct child *child, struct cst_error **error)
{
	int cause;

	if (recv(child->socket, &cause, sizeof(cause), MSG_DONTWAIT) != sizeof(cause))
		return 0;
	error_from_errno(error, cause, "cannot run %s", child->program);
	return cause == ENOENT ? error_hint(error, "its interpreter or loader is missing") : -1;
}

int child_poll(struct child *child, struct cst_error **error)
{
	struct signalfd_siginfo signal;
	int status;

	if (read(child->news, &signal, sizeof(signal)) < 0 || child->has_exited ||
	    waitpid(child->pid, &status, WNOHANG | WUNTRACED) <= 0)
		return 0;
	child->stop_signal = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
	if (child->stop_signal)
		return 0;
	child->has_exited = true;
	child->status = status;
	return check_exec(child, error);
}
