/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/stream.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "common/util/file.h"

enum { HEAD_WAIT_MS = 50 };

/* Fills @bytes unless the input ends first, or with @is_live pauses after some. */
static ssize_t read_some(const struct stream *stream, uint8_t *bytes, size_t size, bool is_live,
			 struct cst_error **error)
{
	struct pollfd input = { .fd = stream->fd, .events = POLLIN };
	size_t done = 0;

	while (done < size && (!is_live || !done || poll(&input, 1, HEAD_WAIT_MS) != 0)) {
		ssize_t got = TEMP_FAILURE_RETRY(read(stream->fd, bytes + done, size - done));

		if (got < 0)
			return error_from_errno(error, errno, "cannot read %s", stream->name);
		if (got == 0)
			break;
		done += got;
	}
	return done;
}

static int open_stream(struct stream *stream, const char *path, bool is_live,
		       struct cst_error **error)
{
	bool is_standard_input = strcmp(path, "-") == 0;
	struct stat status;
	ssize_t got;

	stream->name = is_standard_input ? "standard input" : path;
	stream->fd = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
				       : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (stream->fd < 0 || fstat(stream->fd, &status) < 0)
		return error_from_errno(error, errno, "cannot open %s", stream->name);
	if (isatty(stream->fd)) {
		error_set(error, CST_ERROR_BAD_INPUT, "%s is a terminal", stream->name);
		return error_hint(error, "name a capture, or pipe one in");
	}
	stream->size = status.st_size;
	stream->is_regular = S_ISREG(status.st_mode);
	stream->is_seekable =
		stream->is_regular && status.st_size && lseek(stream->fd, 0, SEEK_CUR) == 0;
	got = read_some(stream, stream->head, sizeof(stream->head), is_live, error);
	stream->head_size = MAX(got, 0);
	return got < 0 ? -1 : 0;
}

int stream_open(struct stream *stream, const char *path, struct cst_error **error)
{
	return open_stream(stream, path, false, error);
}

int stream_open_live(struct stream *stream, const char *path, struct cst_error **error)
{
	return open_stream(stream, path, true, error);
}

int stream_replace(struct stream *stream, struct span bytes, uint64_t offset,
		   struct cst_error **error)
{
	cleanup_close int copy = file_open_scratch(error);

	if (copy < 0)
		return -1;
	if (lseek(copy, (off_t)offset, SEEK_SET) < 0)
		return error_from_errno(error, errno, "cannot make a temporary copy of the input");
	if (file_write_all(copy, "a temporary copy of the input", bytes.bytes, bytes.size, error) <
	    0)
		return -1;
	close(stream->fd);
	stream->fd = take_fd(&copy);
	stream->size = bytes.size ? offset + bytes.size : 0;
	stream->is_seekable = true;
	return 0;
}

static int spool(struct stream *stream, struct cst_error **error)
{
	enum { CHUNK = 1 << 16 };
	cleanup_close int copy = file_open_scratch(error);
	cleanup_free uint8_t *chunk = malloc(CHUNK);
	ssize_t got = stream->head_size;

	if (copy < 0 || !chunk)
		return error_no_memory(error);
	memcpy(chunk, stream->head, got);
	for (stream->size = 0; got > 0; got = read_some(stream, chunk, CHUNK, false, error)) {
		if (file_write_all(copy, "a temporary copy of the input", chunk, got, error) < 0)
			return error_hint(error, "set TMPDIR to a directory with more room");
		stream->size += got;
	}
	if (got < 0)
		return -1;
	close(stream->fd);
	stream->fd = take_fd(&copy);
	return 0;
}

int stream_keep(struct stream *stream, struct cst_capture *capture, struct extent *extent,
		struct cst_error **error)
{
	if (!stream->is_seekable && spool(stream, error) < 0)
		return -1;
	if (lseek(stream->fd, 0, SEEK_SET) < 0)
		return error_from_errno(error, errno, "cannot read %s", stream->name);
	*extent = (struct extent){ .fd = stream->fd, .size = stream->size };
	return capture_keep_descriptor(capture, take_fd(&stream->fd), error);
}

void stream_close(struct stream *stream)
{
	if (stream->fd >= 0)
		close(take_fd(&stream->fd));
}
