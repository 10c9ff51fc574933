/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/output-file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "common/util/directory.h"
#include "common/util/text.h"

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int stat_or_stream(const char *path, int stream, struct stat *status)
{
	return strcmp(path, "-") == 0 ? fstat(stream, status) : stat(path, status);
}

/* The standard stream that @path names, as "-" and /dev/stdout do, or -1. */
static int find_stream(const char *path)
{
	struct stat named, opened;

	if (strcmp(path, "-") == 0)
		return STDOUT_FILENO;
	if (stat(path, &named) < 0)
		return -1;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (fstat(fd, &opened) == 0 && is_same_file(&named, &opened))
			return fd;
	return -1;
}

static bool is_inside(const char *path, const struct stat *directory)
{
	cleanup_free char *real = realpath(path, NULL);
	struct stat parent;

	for (char *slash; real && (slash = strrchr(real, '/')) && slash != real;) {
		*slash = '\0';
		if (stat(real, &parent) == 0 && is_same_file(&parent, directory))
			return true;
	}
	return false;
}

int output_file_check_input(const char *path, const char *input, struct cst_error **error)
{
	struct stat output, source;

	if (stat_or_stream(path, STDOUT_FILENO, &output) < 0 || !S_ISREG(output.st_mode) ||
	    stat_or_stream(input, STDIN_FILENO, &source) < 0)
		return 0;
	if (is_same_file(&output, &source))
		error_set(error, CST_ERROR_BAD_ARGUMENT, "writing %s would overwrite the input %s",
			  path, input);
	else if (S_ISDIR(source.st_mode) && find_stream(path) < 0 && is_inside(path, &source))
		error_set(error, CST_ERROR_BAD_ARGUMENT,
			  "writing %s would overwrite a file in the input %s", path, input);
	else
		return 0;
	return error_hint(error, "choose another name for the output");
}

static char *temporary_name(void)
{
	uint64_t number;

	if (getrandom(&number, sizeof(number), 0) < 0)
		return NULL;
	return text_format(".cstrace-%016" PRIx64, number);
}

/* A nameless file leaves nothing behind even after SIGKILL, but NFS and FAT have none. */
static int create_unfinished(struct output_file *file, const struct stat *old)
{
	cleanup_free char *name = temporary_name();
	cleanup_close int fd = -1;

	if (!name)
		return -1;
	if (access("/proc/self/fd", X_OK) == 0)
		fd = openat(file->directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
	if (fd < 0 &&
	    (fd = openat(file->directory, name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666)) >= 0)
		file->temporary = TAKE(name);
	/* A private file stays private. */
	if (fd >= 0 && old && fchmod(fd, old->st_mode & 0777) < 0 && errno != EPERM)
		return -1;
	return take_fd(&fd);
}

/* Such as /dev/fd/63, which leads to a pipe or a deleted file that no directory holds. */
static int open_nameless(const char *path)
{
	cleanup_close int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;
	errno = EEXIST;
	return S_ISFIFO(status.st_mode) || status.st_nlink == 0 ? take_fd(&fd) : -1;
}

static int open_target(struct output_file *file, const char *path, struct cst_error **error)
{
	cleanup_free char *name = NULL;
	cleanup_close int directory = directory_open_parent(path, &name, error);
	struct stat old;
	bool exists;
	int fd = -1;

	if (directory < 0)
		return -1;
	exists = fstatat(directory, name, &old, AT_SYMLINK_NOFOLLOW) == 0;
	if (!exists && access(path, F_OK) == 0) {
		fd = open_nameless(path);
	} else if (exists && !S_ISREG(old.st_mode)) {
		fd = openat(directory, name, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW);
	} else if (!exists || faccessat(directory, name, W_OK, 0) == 0) {
		file->directory = take_fd(&directory);
		file->target = TAKE(name);
		fd = create_unfinished(file, exists ? &old : NULL);
	}
	return fd >= 0 ? fd : error_from_errno(error, errno, "cannot create %s", path);
}

int output_file_open(struct output_file *file, const char *path, struct cst_error **error)
{
	const char *name = strcmp(path, "-") == 0 ? "to standard output" : path;
	int stream = find_stream(path);
	cleanup_close int fd = -1;

	*file = (struct output_file){ 0 };
	if (stream < 0)
		fd = open_target(file, path, error);
	else if ((fd = fcntl(stream, F_DUPFD_CLOEXEC, 0)) < 0)
		error_from_errno(error, errno, "cannot write %s", name);
	if (fd < 0 || writer_init(&file->writer, fd, name, error) < 0) {
		output_file_release(file);
		return -1;
	}
	take_fd(&fd);
	return 0;
}

static int give_name(struct output_file *file)
{
	cleanup_free char *nameless = text_format("/proc/self/fd/%d", file->writer.fd);
	cleanup_free char *name = temporary_name();

	if (!nameless || !name ||
	    linkat(AT_FDCWD, nameless, file->directory, name, AT_SYMLINK_FOLLOW) < 0)
		return -1;
	file->temporary = TAKE(name);
	return 0;
}

int output_file_commit(struct output_file *file, struct cst_error **error)
{
	if (writer_flush(&file->writer, error) < 0)
		return -1;
	if ((file->target && !file->temporary && give_name(file) < 0) ||
	    close(take_fd(&file->writer.fd)) < 0 ||
	    (file->target &&
	     renameat(file->directory, file->temporary, file->directory, file->target) < 0))
		return error_from_errno(error, errno, "cannot write %s", file->writer.name);
	free(TAKE(file->temporary));
	return 0;
}

void output_file_release(struct output_file *file)
{
	if (file->writer.buffer && file->writer.fd >= 0)
		close(file->writer.fd);
	if (file->temporary)
		unlinkat(file->directory, file->temporary, 0);
	if (file->target)
		close(file->directory);
	writer_release(&file->writer);
	free(TAKE(file->temporary));
	free(TAKE(file->target));
}
