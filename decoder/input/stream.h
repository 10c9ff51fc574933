/* SPDX-License-Identifier: Apache-2.0 */
/* A file that the user named, which may be a pipe, a device or "-". */
#pragma once

#include "common/util/span.h"
#include "decoder/input/capture.h"

struct stream {
	const char *name; /* for messages */
	int fd;
	bool is_regular, is_seekable;
	uint8_t head[512]; /* its first bytes */
	size_t head_size;
	uint64_t size; /* once it is kept */
};

/* Reads only the head, so that an endless input that is no capture can be refused. */
int stream_open(struct stream *stream, const char *path, struct cst_error **error);
/* The same, but the head has only the bytes that come at once. */
int stream_open_live(struct stream *stream, const char *path, struct cst_error **error);
/* For a stream that has been read to its end: it is now a file with @bytes at @offset. */
int stream_replace(struct stream *stream, struct span bytes, uint64_t offset,
		   struct cst_error **error);
/* Gives @capture a regular file with the whole content, as an extent. */
int stream_keep(struct stream *stream, struct cst_capture *capture, struct extent *extent,
		struct cst_error **error);
void stream_close(struct stream *stream);

#define cleanup_stream __attribute__((cleanup(stream_close)))
