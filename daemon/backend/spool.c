/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/backend/spool.h"

#include <sys/mman.h>

#include "common/util/file.h"
#include "decoder/frame/deframer.h"

enum { MOVE_SIZE = 64 << 10, HUGE_PAGE_SIZE = 2 << 20 };
enum { POPULATE_FOR_WRITING = 23 }; /* MADV_POPULATE_WRITE, which older C libraries lack */

static uint64_t whole_frames(uint64_t size)
{
	return size - size % FRAME_SIZE;
}

int spool_add_file(struct spool *spool, int fd, struct cst_error **error)
{
	if (fd < 0)
		return -1;
	if (array_append(&spool->files, (struct spool_file){ .fd = fd }))
		return 0;
	close(fd);
	return error_no_memory(error);
}

int spool_open_in_memory(struct spool *spool, size_t sink_count, struct cst_error **error)
{
	spool->limit = UINT64_MAX;
	while (spool->files.count < sink_count)
		if (!array_append(&spool->files, (struct spool_file){ .fd = -1 }))
			return error_no_memory(error);
	return 0;
}

void spool_reset(struct spool *spool)
{
	array_for_each(file, &spool->files) {
		file->size = file->fragment_start = file->last_fragment = file->memory.count = 0;
		file->has_lost = false;
	}
	spool->size = spool->fragments.count = 0;
	spool->state = SPOOL_OPEN;
}

void spool_free(struct spool *spool)
{
	array_for_each(file, &spool->files) {
		close_at_exit(&file->fd);
		array_free(&file->memory);
	}
	array_free(&spool->files);
	array_free(&spool->fragments);
}

static int resize(struct spool *spool, struct spool_file *file, uint64_t size,
		  struct cst_error **error)
{
	spool->size -= file->size - size;
	file->size = size;
	if (ftruncate(file->fd, size) < 0)
		return error_from_errno(error, errno, "cannot shorten the trace file");
	return 0;
}

/* The advice is only that: a kernel that refuses it faults the pages in one by one. */
void spool_expect(struct spool *spool, size_t sink, size_t size)
{
	struct spool_file *file = &spool->files.items[sink];
	uint8_t *start;

	if (file->fd >= 0 || size < HUGE_PAGE_SIZE || file->memory.capacity - file->size >= size ||
	    !array_reserve(&file->memory, size))
		return;
	start = file->memory.items - (uintptr_t)file->memory.items % getpagesize();
	/* Advice for a part would split the mapping, and realloc() could then only copy it. */
	madvise(start, file->memory.items + file->memory.capacity - start, MADV_HUGEPAGE);
	madvise(start, file->memory.items + file->size + size - start, POPULATE_FOR_WRITING);
}

static int write_to_memory(struct spool *spool, struct spool_file *file, const void *bytes,
			   size_t size, struct cst_error **error)
{
	if (!array_reserve(&file->memory, size))
		return error_no_memory(error);
	memcpy(file->memory.items + file->size, bytes, size);
	file->memory.count = file->size += size;
	spool->size += size;
	return 0;
}

int spool_read(const struct spool *spool, size_t sink, uint64_t offset, void *bytes, size_t size,
	       struct cst_error **error)
{
	const struct spool_file *file = &spool->files.items[sink];

	if (file->fd >= 0)
		return file_read_at(file->fd, "the trace file", bytes, size, offset, error);
	memcpy(bytes, file->memory.items + offset, size);
	return 0;
}

int spool_write(struct spool *spool, size_t sink, const void *bytes, size_t size,
		struct cst_error **error)
{
	struct spool_file *file = &spool->files.items[sink];

	if (size && file->fd < 0)
		return write_to_memory(spool, file, bytes, size, error);
	while (size && spool->state == SPOOL_OPEN) {
		size_t allowed = MIN(size, spool->limit - spool->size);
		ssize_t written = allowed ? pwrite(file->fd, bytes, allowed, file->size) : 0;

		if (written < 0 && errno == EINTR)
			continue;
		if (written < 0 && !is_out_of_room(errno))
			return error_from_errno(error, errno, "cannot write the trace");
		if (written <= 0) {
			spool->state = allowed ? SPOOL_DISK_FULL : SPOOL_AT_LIMIT;
			return resize(spool, file,
				      MAX(whole_frames(file->size), file->fragment_start), error);
		}
		bytes = (const char *)bytes + written;
		size -= written;
		file->size += written;
		spool->size += written;
	}
	return 0;
}

static struct manifest_fragment *last_fragment(const struct spool *spool,
					       const struct spool_file *file)
{
	return &spool->fragments.items[file->last_fragment - 1];
}

void spool_note_loss(struct spool *spool, size_t sink)
{
	struct spool_file *file = &spool->files.items[sink];

	if (file->last_fragment)
		last_fragment(spool, file)->truncated = true;
	else
		file->has_lost = true;
}

static bool join(struct manifest_fragment *last, const struct manifest_fragment *next,
		 uint64_t joins_from)
{
	if (last->window.begin < joins_from || last->tid != next->tid || last->truncated ||
	    next->wrapped)
		return false;
	last->size += next->size;
	last->window.end = next->window.end;
	last->truncated = next->truncated;
	return true;
}

int spool_end_fragment(struct spool *spool, struct manifest_fragment fragment, uint64_t joins_from,
		       struct cst_error **error)
{
	struct spool_file *file = &spool->files.items[fragment.buffer];

	fragment.offset = file->fragment_start;
	fragment.size = file->size - file->fragment_start;
	fragment.wrapped |= file->has_lost;
	fragment.truncated |= spool->state != SPOOL_OPEN;
	file->fragment_start = file->size;
	if (fragment.size == 0) {
		if (fragment.wrapped || fragment.truncated)
			spool_note_loss(spool, fragment.buffer);
		return 0;
	}
	file->has_lost = false;
	if (file->last_fragment && join(last_fragment(spool, file), &fragment, joins_from))
		return 0;
	if (!array_append(&spool->fragments, fragment))
		return error_no_memory(error);
	file->last_fragment = spool->fragments.count;
	if (spool->fragments.count == MAX_MANIFEST_ITEMS)
		spool->state = SPOOL_AT_LIMIT;
	return 0;
}

static void drop_empty_fragments(struct spool *spool)
{
	size_t count = 0;

	array_for_each(file, &spool->files) {
		file->last_fragment = 0;
		file->fragment_start = file->size;
	}
	array_for_each(fragment, &spool->fragments) {
		if (fragment->size == 0)
			continue;
		spool->files.items[fragment->buffer].last_fragment = count + 1;
		spool->fragments.items[count++] = *fragment;
	}
	spool->fragments.count = count;
}

static int move_to_front(const struct spool_file *file, uint64_t offset, struct cst_error **error)
{
	uint8_t bytes[MOVE_SIZE];

	if (lseek(file->fd, 0, SEEK_SET) < 0)
		return error_from_errno(error, errno, "cannot rewrite the trace file");
	for (; offset < file->size; offset += MOVE_SIZE) {
		size_t size = MIN(MOVE_SIZE, file->size - offset);

		if (file_read_at(file->fd, "the trace file", bytes, size, offset, error) < 0 ||
		    file_write_all(file->fd, "the trace file", bytes, size, error) < 0)
			return -1;
	}
	return 0;
}

int spool_keep_tail(struct spool *spool, size_t sink, uint64_t size, struct cst_error **error)
{
	struct spool_file *file = &spool->files.items[sink];
	uint64_t cut = file->size > size ? whole_frames(file->size - size + FRAME_SIZE - 1) : 0;

	if (cut == 0 || cut > file->size)
		return 0;
	if (move_to_front(file, cut, error) < 0 || resize(spool, file, file->size - cut, error) < 0)
		return -1;
	array_for_each(fragment, &spool->fragments) {
		uint64_t end = fragment->offset + fragment->size;

		if (fragment->buffer != sink)
			continue;
		fragment->wrapped |= fragment->offset <= cut;
		fragment->offset = MAX(fragment->offset, cut) - cut;
		fragment->size = MAX(end, cut) - cut - fragment->offset;
	}
	drop_empty_fragments(spool);
	return 0;
}

int spool_shed(struct spool *spool, uint64_t size, struct cst_error **error)
{
	spool->state = SPOOL_DISK_FULL;
	for (size_t i = spool->fragments.count; size && i-- > 0;) {
		struct manifest_fragment *fragment = &spool->fragments.items[i];
		uint64_t kept = whole_frames(fragment->size - MIN(size, fragment->size));

		size -= MIN(size, fragment->size - kept);
		fragment->size = kept;
		if (resize(spool, &spool->files.items[fragment->buffer], fragment->offset + kept,
			   error) < 0)
			return -1;
	}
	drop_empty_fragments(spool);
	for (size_t sink = 0; sink < spool->files.count; sink++)
		spool_note_loss(spool, sink);
	return 0;
}
