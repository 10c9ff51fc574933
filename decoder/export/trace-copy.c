/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/export/trace-copy.h"

#include "common/util/file.h"
#include "decoder/scrub/source-scrubber.h"

enum { COPY_SIZE = 1 << 20 };

struct trace_copy {
	const struct cst_capture *capture;
	struct roster roster;
	uint8_t *chunk; /* of COPY_SIZE */
	byte_list scrubbed;
	/* The file that is being written. */
	int fd;
	const char *name;
	uint64_t size;
};

static void trace_copy_free(struct trace_copy *copy)
{
	roster_free(&copy->roster);
	free(copy->chunk);
	array_free(&copy->scrubbed);
}

static bool list_threads(const struct cst_capture *capture, struct roster *roster)
{
	roster->is_blind = capture->clock.is_known && !process_table_has_kernel(capture->processes);
	array_for_each(event, &capture->history) {
		bool is_birth = event->kind == HISTORY_FORK;

		if (event->tid < 0)
			continue;
		if (is_birth && roster->is_blind && roster_has_exited(roster, event->tid))
			roster_remove(roster, event->tid, event->time_ns);
		if (!roster_add(roster, event->tid, is_birth ? event->time_ns : 0) ||
		    (event->kind == HISTORY_EXIT &&
		     !roster_note_exit(roster, event->tid, event->time_ns)))
			return false;
	}
	return true;
}

static bool must_scrub(const struct cst_capture *capture, uint32_t buffer)
{
	array_for_each(source, &capture->buffers.items[buffer].sources) {
		enum cst_protocol protocol = capture->sources.items[*source].public.unit.protocol;

		if (protocol != CST_PROTOCOL_ETM4 && protocol != CST_PROTOCOL_ETE)
			return false;
	}
	return capture->selection.only_known_threads;
}

static int put(struct trace_copy *copy, const void *bytes, size_t size, struct cst_error **error)
{
	copy->size += size;
	return file_write_all(copy->fd, copy->name, bytes, size, error);
}

/* With no @source, the bytes are copied as they are. */
static int copy_bytes(struct trace_copy *copy, const struct fragment *fragment,
		      struct source_scrubber *source, struct cst_error **error)
{
	for (uint64_t at = 0; at < fragment->size; at += COPY_SIZE) {
		size_t size = MIN(fragment->size - at, (uint64_t)COPY_SIZE);

		if (capture_read(copy->capture, fragment, at, copy->chunk, size, error) < 0)
			return -1;
		copy->scrubbed.count = 0;
		if (source && !source_scrubber_feed(source, copy->chunk, size,
						    at + size == fragment->size, &copy->scrubbed))
			return error_no_memory(error);
		if ((source ? put(copy, copy->scrubbed.items, copy->scrubbed.count, error)
			    : put(copy, copy->chunk, size, error)) < 0)
			return -1;
	}
	return 0;
}

static int scrub_fragment(struct trace_copy *copy, const struct fragment *fragment,
			  struct manifest_fragment *entry, struct cst_error **error)
{
	const struct cst_capture *capture = copy->capture;
	const struct buffer *buffer = &capture->buffers.items[fragment->buffer];
	const struct scrub_rule rule = { &copy->roster, &capture->clock, fragment->window,
					 .keeps_unnamed = true };

	array_for_each(index, &buffer->sources) {
		__attribute__((cleanup(source_scrubber_free))) struct source_scrubber source;

		source_scrubber_init(&source, &capture->sources.items[*index].public.unit,
				     buffer->framing, &rule);
		if (copy_bytes(copy, fragment, &source, error) < 0)
			return -1;
		entry->wrapped |= source.scrubber.has_skipped;
		entry->truncated |= source.scrubber.has_lost;
	}
	return 0;
}

static int copy_fragment(struct trace_copy *copy, const struct fragment *fragment,
			 struct manifest_fragment *entry, struct cst_error **error)
{
	static const uint8_t zeros[FRAME_SIZE];

	*entry = (struct manifest_fragment){ .buffer = fragment->buffer,
					     .offset = copy->size,
					     .window = fragment->window,
					     .tid = fragment->tid,
					     .wrapped = fragment->wrapped,
					     .truncated = fragment->truncated };
	if ((must_scrub(copy->capture, fragment->buffer)
		     ? scrub_fragment(copy, fragment, entry, error)
		     : copy_bytes(copy, fragment, NULL, error)) < 0)
		return -1;
	entry->size = copy->size - entry->offset;
	/* trc_pkt_lister reads a file of frames as one, and fails on a part of a frame. */
	if (copy->capture->buffers.items[fragment->buffer].framing == CST_FRAMING_MEMORY)
		return put(copy, zeros, -copy->size % FRAME_SIZE, error);
	return 0;
}

static int copy_buffer(struct trace_copy *copy, uint32_t index, struct capture_dir *dir,
		       struct manifest *manifest, struct cst_error **error)
{
	struct manifest_buffer *buffer = &manifest->buffers.items[index];
	cleanup_close int fd = capture_dir_create(dir, buffer->file, error);

	if (fd < 0)
		return -1;
	copy->fd = fd;
	copy->name = buffer->file;
	copy->size = 0;
	if (must_scrub(copy->capture, index) && buffer->framing != CST_FRAMING_NONE)
		buffer->framing = CST_FRAMING_MEMORY;
	for (size_t i = 0; i < manifest->fragments.count; i++) {
		const struct fragment *fragment = &copy->capture->fragments.items[i];

		if (fragment->buffer == index &&
		    copy_fragment(copy, fragment, &manifest->fragments.items[i], error) < 0)
			return -1;
	}
	return 0;
}

int trace_copy_buffers(const struct cst_capture *capture, struct capture_dir *dir,
		       struct manifest *manifest, struct cst_error **error)
{
	__attribute__((cleanup(trace_copy_free))) struct trace_copy copy = {
		.capture = capture, .chunk = malloc(COPY_SIZE)
	};

	if (!copy.chunk ||
	    (capture->selection.only_known_threads && !list_threads(capture, &copy.roster)))
		return error_no_memory(error);
	for (size_t i = 0; i < manifest->buffers.count; i++)
		if (copy_buffer(&copy, i, dir, manifest, error) < 0)
			return -1;
	return 0;
}
