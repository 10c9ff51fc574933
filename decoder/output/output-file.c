/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/output-file.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "common/text.h"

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

/* Follows links as a shell would, but not one that another user could have planted. */
static char *resolve(const char *path, struct cst_error **error)
{
	cleanup_free char *current = strdup(path);

	for (int hops = 0; current && hops < 40; hops++) {
		char link[PATH_MAX] = "", *next;
		struct stat status;

		if (lstat(current, &status) < 0 || !S_ISLNK(status.st_mode))
			return TAKE(current);
		if (status.st_uid != 0 && status.st_uid != geteuid()) {
			error_set(error, CST_ERROR_BAD_INPUT,
				  "%s is a symbolic link that belongs to another user", current);
			error_hint(error, "remove it, or choose another name for the output");
			return NULL;
		}
		if (readlink(current, link, sizeof(link) - 1) < 0) {
			error_from_errno(error, errno, "cannot follow %s", current);
			return NULL;
		}
		next = link[0] == '/' ? strdup(link) : text_format("%s/%s", dirname(current), link);
		free(current);
		current = next;
	}
	error_from_errno(error, current ? ELOOP : ENOMEM, "cannot create %s", path);
	return NULL;
}

static char *name_beside(const char *target, const char *name)
{
	const char *slash = strrchr(target, '/');

	return text_format("%.*s%s", slash ? (int)(slash + 1 - target) : 0, target, name);
}

static char *temporary_name(const char *target)
{
	char name[64] = ".cstrace-";
	uint64_t number;

	if (getrandom(&number, sizeof(number), 0) < 0)
		return NULL;
	*put_hex_digits(strchr(name, '\0'), number, 16) = '\0';
	return name_beside(target, name);
}

/* A nameless file leaves nothing behind even after SIGKILL, but NFS and FAT have none. */
static int create_unfinished(struct output_file *file)
{
	cleanup_free char *directory = name_beside(file->target, ".");
	cleanup_free char *name = temporary_name(file->target);
	int fd = -1;

	if (!directory || !name)
		return -1;
	if (access("/proc/self/fd", X_OK) == 0)
		fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
	if (fd < 0 && (fd = open(name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666)) >= 0)
		file->temporary = TAKE(name);
	return fd;
}

static int open_target(struct output_file *file, const char *path, struct cst_error **error)
{
	cleanup_free char *target = resolve(path, error);
	cleanup_close int fd = -1;
	struct stat old;
	bool exists = stat(path, &old) == 0;

	if (!target)
		return -1;
	if (exists && (!S_ISREG(old.st_mode) || old.st_nlink == 0)) {
		fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	} else if (!exists || access(path, W_OK) == 0) {
		file->target = TAKE(target);
		fd = create_unfinished(file);
		/* A private file stays private. */
		if (fd >= 0 && exists && fchmod(fd, old.st_mode & 0777) < 0 && errno != EPERM)
			return error_from_errno(error, errno, "cannot set the mode of %s", path);
	}
	if (fd < 0)
		return error_from_errno(error, errno, "cannot create %s", path);
	return take_fd(&fd);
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
	cleanup_free char *name = temporary_name(file->target);

	if (!nameless || !name || linkat(AT_FDCWD, nameless, AT_FDCWD, name, AT_SYMLINK_FOLLOW) < 0)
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
	    (file->target && rename(file->temporary, file->target) < 0))
		return error_from_errno(error, errno, "cannot write %s", file->writer.name);
	free(TAKE(file->temporary));
	return 0;
}

void output_file_release(struct output_file *file)
{
	if (file->writer.buffer && file->writer.fd >= 0)
		close(file->writer.fd);
	if (file->temporary)
		unlink(file->temporary);
	writer_release(&file->writer);
	free(TAKE(file->temporary));
	free(TAKE(file->target));
}
