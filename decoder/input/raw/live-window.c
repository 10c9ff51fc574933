/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/live-window.h"

#include <poll.h>
#include <sys/stat.h>

enum { FOLLOW_PERIOD_MS = 25 };

void live_window_drop(struct live_window *window, uint64_t offset)
{
	size_t count = MIN(offset - window->offset, window->size);

	memmove(window->bytes, window->bytes + count, window->size - count);
	window->size -= count;
	window->offset += count;
}

/* A probe's tool empties its file when it starts again. */
static void rewind_if_emptied(const struct live_window *window)
{
	struct stat status;

	if (fstat(window->fd, &status) == 0 && status.st_size < lseek(window->fd, 0, SEEK_CUR))
		lseek(window->fd, 0, SEEK_SET);
}

int live_window_read(struct live_window *window, int wait_ms, struct cst_error **error)
{
	struct pollfd input = { .fd = window->fd, .events = POLLIN };

	for (int waited = 0; !window->has_ended && window->size < window->capacity;) {
		ssize_t got = TEMP_FAILURE_RETRY(poll(&input, 1, wait_ms));

		if (got == 0)
			return 0;
		if (got > 0)
			got = TEMP_FAILURE_RETRY(read(window->fd, window->bytes + window->size,
						      window->capacity - window->size));
		if (got < 0)
			return error_from_errno(error, errno, "cannot read %s", window->name);
		window->size += got;
		window->has_ended = !got && !window->follows;
		if (got || window->has_ended || (wait_ms != WAIT_FOR_EVER && waited >= wait_ms))
			return got > 0;
		rewind_if_emptied(window);
		poll(NULL, 0, FOLLOW_PERIOD_MS);
		waited += wait_ms == WAIT_FOR_EVER ? 0 : FOLLOW_PERIOD_MS;
	}
	return 0;
}
