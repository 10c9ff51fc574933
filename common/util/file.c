/* SPDX-License-Identifier: Apache-2.0 */
#include "common/util/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/util/array.h"
#include "common/util/text.h"

enum { FIRST_READ = 4096 };

int file_open_regular(int directory, const char *path, uint64_t *size, struct cst_error **error)
{
	cleanup_close int fd =
		openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return error_from_errno(error, errno, "cannot open %s", path);
	if (!S_ISREG(status.st_mode))
		return error_set(error, CST_ERROR_BAD_INPUT, "%s is not a regular file", path);
	if (size)
		*size = status.st_size;
	return take_fd(&fd);
}

/* @stated is the size that the file claims: in sysfs a page, whatever it holds. */
static char *read_to_end(int fd, const char *path, uint64_t stated, size_t limit, size_t *size,
			 struct cst_error **error)
{
	ARRAY(char) text = { 0 };

	for (;;) {
		ssize_t got;

		if (text.count > limit || (stated > limit && text.count > FIRST_READ)) {
			error_set(error, CST_ERROR_LIMIT,
				  "%s is larger than the limit of %zu bytes", path, limit);
			break;
		}
		if (!array_reserve(&text, FIRST_READ + 1)) {
			error_no_memory(error);
			break;
		}
		got = TEMP_FAILURE_RETRY(
			read(fd, text.items + text.count, text.capacity - text.count - 1));
		if (got < 0) {
			error_from_errno(error, errno, "cannot read %s", path);
			break;
		}
		if (got == 0) {
			text.items[text.count] = '\0';
			if (size)
				*size = text.count;
			return text.items;
		}
		text.count += got;
	}
	array_free(&text);
	return NULL;
}

char *file_read_text(int directory, const char *path, size_t limit, size_t *size,
		     struct cst_error **error)
{
	uint64_t stated = 0;
	cleanup_close int fd = file_open_regular(directory, path, &stated, error);

	return fd < 0 ? NULL : read_to_end(fd, path, stated, limit, size, error);
}

char *file_read_rest(int fd, const char *name, size_t limit, size_t *size, struct cst_error **error)
{
	return read_to_end(fd, name, 0, limit, size, error);
}

int file_read_at(int fd, const char *name, void *bytes, size_t size, uint64_t offset,
		 struct cst_error **error)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)bytes + done, size - done, offset + done));

		if (got < 0)
			return error_from_errno(error, errno, "cannot read %s", name);
		if (got == 0)
			return error_set(error, CST_ERROR_BAD_INPUT, "%s is cut short", name);
		done += got;
	}
	return 0;
}

int file_write_all(int fd, const char *name, const void *bytes, size_t size,
		   struct cst_error **error)
{
	for (size_t done = 0; done < size;) {
		ssize_t put =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));

		if (put < 0)
			return error_from_errno(error, errno, "cannot write %s", name);
		done += put;
	}
	return 0;
}

int file_open_scratch(struct cst_error **error)
{
	const char *directory = secure_getenv("TMPDIR") ?: "/tmp";
	cleanup_free char *path = text_format("%s/cstrace-XXXXXX", directory);
	int fd;

	if (!path)
		return error_no_memory(error);
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0) {
		error_from_errno(error, errno, "cannot create a temporary file in %s", directory);
		return error_hint(error, "set TMPDIR to a directory that you can write to");
	}
	unlink(path);
	return fd;
}
