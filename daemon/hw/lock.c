/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/util/file.h"

#define LOCK_FILE "lock"

struct holder {
	int32_t pid, is_service;
};

static int refuse(int fd, struct cst_error **error)
{
	struct holder holder = { 0 };

	file_read_at(fd, LOCK_FILE, &holder, sizeof(holder), 0, NULL);
	if (holder.is_service) {
		error_set(error, CST_ERROR_BUSY, "cstraced (pid %d) is using the trace hardware",
			  holder.pid);
		return error_hint(error, "stop its recording with `cstrace ctl stop`");
	}
	error_set(error, CST_ERROR_BUSY, "another cstrace (pid %d) is using the trace hardware",
		  holder.pid);
	return error_hint(error, "wait for it, or end it with `kill %d`", holder.pid);
}

/* Others may look inside, but only the owner can open the lock, so nobody else can hold it. */
static int open_directory(int root)
{
	if (mkdirat(root, "run", 0755) < 0 && errno != EEXIST)
		return -1;
	if (mkdirat(root, RUN_DIRECTORY, 0755) < 0 && errno != EEXIST)
		return -1;
	return openat(root, RUN_DIRECTORY, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int lock_take(struct lock *lock, int root, bool is_service, struct cst_error **error)
{
	const struct holder holder = { getpid(), is_service };
	cleanup_close int directory = open_directory(root);
	cleanup_close int fd = -1;

	*lock = LOCK_NONE;
	if (directory >= 0)
		fd = openat(directory, LOCK_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0 && errno == EACCES)
		return 0;
	if (fd < 0) {
		error_from_errno(error, errno, "cannot create /" RUN_DIRECTORY "/" LOCK_FILE);
		return error_hint(error, "mount a writable /run: mount -t tmpfs tmpfs /run");
	}
	if (flock(fd, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK
			       ? refuse(fd, error)
			       : error_from_errno(error, errno, "cannot lock /" RUN_DIRECTORY);
	if (file_write_all(fd, "/" RUN_DIRECTORY "/" LOCK_FILE, &holder, sizeof(holder), error) < 0)
		return -1;
	*lock = (struct lock){ take_fd(&directory), take_fd(&fd) };
	return 0;
}

void lock_release(struct lock *lock)
{
	if (lock->fd >= 0) {
		/* A child that has not reached exec shares the lock, so closing is not enough. */
		flock(lock->fd, LOCK_UN);
		close(lock->fd);
		close(lock->directory);
	}
	*lock = LOCK_NONE;
}
