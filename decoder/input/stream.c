/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/stream.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/util/file.h"

/* Fills @bytes unless the input ends first. */
static ssize_t read_some(const struct stream *stream, uint8_t *bytes, size_t size,
			 struct cst_error **error)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = TEMP_FAILURE_RETRY(read(stream->fd, bytes + done, size - done));

		if (got < 0)
			return error_from_errno(error, errno, "cannot read %s", stream->name);
		if (got == 0)
			break;
		done += got;
	}
	return done;
}

int stream_open(struct stream *stream, const char *path, struct cst_error **error)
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
	stream->is_seekable =
		S_ISREG(status.st_mode) && status.st_size && lseek(stream->fd, 0, SEEK_CUR) == 0;
	got = read_some(stream, stream->head, sizeof(stream->head), error);
	stream->head_size = MAX(got, 0);
	return got < 0 ? -1 : 0;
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
	for (stream->size = 0; got > 0; got = read_some(stream, chunk, CHUNK, error)) {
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
