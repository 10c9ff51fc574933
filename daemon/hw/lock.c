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
static int open_lock(struct lock *lock, int root, const char *path)
{
	cleanup_close int directory = -1;

	if (mkdirat(root, path, 0755) < 0 && errno != EEXIST)
		return -1;
	directory = openat(root, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (directory < 0)
		return -1;
	lock->fd = openat(directory, LOCK_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (lock->fd < 0)
		return -1;
	lock->directory = take_fd(&directory);
	lock->path = path;
	return 0;
}

/* A small root file system may have no writable /run. Its /dev is in memory, and only root's. */
static int open_any_lock(struct lock *lock, int root)
{
	if (open_lock(lock, root, "run/cstrace") == 0)
		return 0;
	return errno == ENOENT || errno == EROFS ? open_lock(lock, root, "dev/.cstrace") : -1;
}

static int claim(int fd, bool is_service, struct cst_error **error)
{
	const struct holder holder = { getpid(), is_service };

	if (flock(fd, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK
			       ? refuse(fd, error)
			       : error_from_errno(error, errno, "cannot take the lock");
	return file_write_all(fd, "the lock file", &holder, sizeof(holder), error);
}

int lock_take(struct lock *lock, int root, bool is_service, struct cst_error **error)
{
	*lock = LOCK_NONE;
	if (open_any_lock(lock, root) < 0) {
		if (errno == EACCES)
			return 0;
		error_from_errno(error, errno, "cannot create a lock in /run or in /dev");
		return error_hint(error, "mount -t devtmpfs devtmpfs /dev");
	}
	if (claim(lock->fd, is_service, error) == 0)
		return 0;
	lock_release(lock);
	return -1;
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
