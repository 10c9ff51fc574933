/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/throttle.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/util/file.h"

/* The least that the kernel allows: a millisecond in each second. */
#define LEAST_BANDWIDTH "1000 1000000"
#define ALL_BANDWIDTH "max 100000"

enum { NAME_SIZE = 32, MAX_LIST_SIZE = 4096, MAX_EMPTYING_ROUNDS = 1000 };

struct throttle {
	int parent, group; /* directories; @group is -1 until the helper has made it */
	char name[NAME_SIZE];
	bool enables_controller;
	pid_t helper;
	int socket; /* to the helper, which undoes everything when it closes */
};

static bool put(int directory, const char *file, const char *text)
{
	cleanup_close int fd = openat(directory, file, O_WRONLY | O_CLOEXEC);

	return fd >= 0 && write(fd, text, strlen(text)) >= 0;
}

static void move_process(int directory, pid_t pid)
{
	char number[NAME_SIZE];

	snprintf(number, sizeof(number), "%d", pid);
	put(directory, "cgroup.procs", number);
}

static bool open_group(struct throttle *throttle)
{
	throttle->group = openat(throttle->parent, throttle->name, O_PATH | O_CLOEXEC);
	return throttle->group >= 0;
}

/* A threaded group may lie below one that has processes, and leaves them under that one's limits.
 */
static bool make_group(struct throttle *throttle, const pid_list *pids)
{
	if (mkdirat(throttle->parent, throttle->name, 0755) < 0 || !open_group(throttle) ||
	    !put(throttle->group, "cgroup.type", "threaded") ||
	    (throttle->enables_controller &&
	     !put(throttle->parent, "cgroup.subtree_control", "+cpu")))
		return false;
	array_for_each(pid, pids)
		move_process(throttle->group, *pid);
	return true;
}

/* False once the group is empty. */
static bool move_one_back(const struct throttle *throttle)
{
	cleanup_close int fd = openat(throttle->group, "cgroup.threads", O_RDONLY | O_CLOEXEC);
	char first[NAME_SIZE] = "";

	if (fd < 0 || read(fd, first, sizeof(first) - 1) <= 0)
		return false;
	move_process(throttle->parent, strtol(first, NULL, 10));
	return true;
}

static void remove_group(const struct throttle *throttle, size_t process_count)
{
	put(throttle->group, "cpu.max", ALL_BANDWIDTH);
	for (size_t i = 0; i < process_count + MAX_EMPTYING_ROUNDS && move_one_back(throttle); i++)
		;
	unlinkat(throttle->parent, throttle->name, AT_REMOVEDIR);
	if (throttle->enables_controller)
		put(throttle->parent, "cgroup.subtree_control", "-cpu");
}

/* The recorder's descriptors would keep the hardware busy, so the helper keeps only these two. */
static bool leave_recorder(struct throttle *throttle, int socket)
{
	int parent = fcntl(throttle->parent, F_DUPFD, STDERR_FILENO);
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	throttle->socket = dup2(fcntl(socket, F_DUPFD, STDERR_FILENO), STDIN_FILENO);
	throttle->parent = dup2(parent, STDOUT_FILENO);
	return syscall(SYS_close_range, STDERR_FILENO, ~0U, 0) == 0;
}

static _Noreturn void help(struct throttle *throttle, const pid_list *pids, int socket)
{
	char byte = 0;

	if (!leave_recorder(throttle, socket))
		_exit(EXIT_FAILURE);
	if (make_group(throttle, pids) && send(throttle->socket, &byte, 1, MSG_NOSIGNAL) == 1)
		recv(throttle->socket, &byte, 1, 0);
	remove_group(throttle, pids->count);
	_exit(EXIT_SUCCESS);
}

static bool lists_cpu(int directory, const char *file)
{
	size_t size;
	cleanup_free char *text = file_read_text(directory, file, MAX_LIST_SIZE, &size, NULL);

	return text && (strstr(text, "cpu ") || strstr(text, "cpu\n"));
}

/* Enabling the controller in the root group would change everybody's share of the CPUs. */
static bool open_parent(struct throttle *throttle, const struct cgroup *parent)
{
	throttle->parent = open(parent->directory, O_PATH | O_CLOEXEC);
	throttle->enables_controller = !lists_cpu(throttle->parent, "cgroup.subtree_control");
	return !throttle->enables_controller ||
	       (parent->path[0] && lists_cpu(throttle->parent, "cgroup.controllers"));
}

static bool list_neighbours(const struct cgroup *parent, const pid_list *pids, pid_list *same)
{
	array_for_each(pid, pids) {
		__attribute__((cleanup(cgroup_free))) struct cgroup own = { 0 };

		if (cgroup_find_process(&own, *pid, NULL) == 0 &&
		    strcmp(own.path, parent->path) == 0 && !array_append(same, *pid))
			return false;
	}
	return true;
}

static bool start_helper(struct throttle *throttle, const pid_list *pids)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	throttle->socket = ends[0];
	throttle->helper = fork();
	if (throttle->helper == 0)
		help(throttle, pids, ends[1]);
	close(ends[1]);
	return throttle->helper > 0;
}

DEFINE_CLEANUP(struct throttle *, throttle_free)

struct throttle *throttle_new(const pid_list *pids)
{
	CLEANUP(throttle_free) struct throttle *throttle = malloc(sizeof(*throttle));
	__attribute__((cleanup(cgroup_free))) struct cgroup parent = { 0 };
	pid_list same = { 0 };
	bool has_helper;

	if (!throttle)
		return NULL;
	*throttle = (struct throttle){ .parent = -1, .group = -1, .socket = -1 };
	snprintf(throttle->name, sizeof(throttle->name), "cstrace-%d", getpid());
	has_helper = pids->count && cgroup_find_process(&parent, pids->items[0], NULL) == 0 &&
		     open_parent(throttle, &parent) && list_neighbours(&parent, pids, &same) &&
		     start_helper(throttle, &same);
	array_free(&same);
	return has_helper ? TAKE(throttle) : NULL;
}

void throttle_free(struct throttle *throttle)
{
	if (!throttle)
		return;
	close_at_exit(&throttle->group);
	close_at_exit(&throttle->parent);
	close_at_exit(&throttle->socket);
	if (throttle->helper > 0)
		waitpid(throttle->helper, NULL, 0);
	free(throttle);
}

bool throttle_set(struct throttle *throttle, bool is_on)
{
	char byte;

	if (throttle->group < 0 &&
	    (recv(throttle->socket, &byte, 1, MSG_DONTWAIT) != 1 || !open_group(throttle)))
		return false;
	return put(throttle->group, "cpu.max", is_on ? LEAST_BANDWIDTH : ALL_BANDWIDTH);
}
