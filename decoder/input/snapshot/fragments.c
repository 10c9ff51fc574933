/* SPDX-License-Identifier: Apache-2.0 */
/* Cuts a snapshot's trace files into fragments. */
#include "common/util/text.h"
#include "decoder/input/raw/framing.h"
#include "decoder/input/snapshot/reader.h"
#include "decoder/input/stream.h"

/* Adds what the files hold of @wanted. Its buffer is an index in the capture. */
static int add_slice(struct snapshot_reader *reader, struct manifest_fragment wanted,
		     struct cst_error **error)
{
	struct buffer_files *files = &reader->buffers.items[wanted.buffer];
	uint64_t size = MIN(wanted.size, files->size - MIN(files->size, wanted.offset));
	const char *name = reader->capture->buffers.items[wanted.buffer].name;
	struct fragment fragment = {
		.buffer = wanted.buffer,
		.window = wanted.window,
		.tid = wanted.tid,
		.wrapped = wanted.wrapped,
		.truncated = wanted.truncated || size < wanted.size,
	};

	if (size < wanted.size && !files->is_incomplete)
		capture_warn(reader->capture, "the trace file of %s has been cut short", name);
	files->used += size;
	if (files->used > files->size)
		return error_set(error, CST_ERROR_BAD_INPUT,
				 "%s/" MANIFEST_FILE ": the fragments of %s overlap",
				 reader->directory, name);
	if (capture_add_fragment(reader->capture, &fragment, error) < 0)
		return -1;
	array_for_each(file, &files->extents) {
		uint64_t skipped = MIN(wanted.offset, file->size);
		struct extent part = { file->fd, skipped, MIN(size, file->size - skipped) };

		if (part.size && capture_add_extent(reader->capture, part, error) < 0)
			return -1;
		wanted.offset -= skipped;
		size -= part.size;
	}
	return 0;
}

static int add_whole(struct snapshot_reader *reader, uint32_t buffer, struct cst_error **error)
{
	const struct buffer_files *files = &reader->buffers.items[buffer];
	struct manifest_fragment whole = { .buffer = buffer,
					   .size = files->size,
					   .window = WINDOW_ALWAYS,
					   .tid = TID_UNKNOWN,
					   .truncated = files->is_incomplete };
	enum cst_framing framing = reader->capture->buffers.items[buffer].framing;
	enum cst_framing stated = reader->options->framing;

	if (add_slice(reader, whole, error) < 0)
		return -1;
	/* The ini files say "coresight" for a trace port's bytes too. */
	if (!stated && framing != CST_FRAMING_TPIU &&
	    !(framing == CST_FRAMING_MEMORY && framing_has_port_syncs(reader->capture)))
		return 0;
	return framing_find(reader->capture,
			    framing_stated_or(stated, ~FRAMING_BIT(CST_FRAMING_NONE)), error);
}

static int find_port_buffer(const struct cst_capture *capture)
{
	array_for_each(buffer, &capture->buffers)
		if (buffer->framing == CST_FRAMING_TPIU || buffer->framing == CST_FRAMING_DSTREAM)
			return buffer - capture->buffers.items;
	return -1;
}

/* The probe saw the whole run at once, so what the manifest says of its parts is merged. */
static struct fragment span_fragments(const struct manifest *manifest, uint32_t buffer)
{
	struct fragment span = { .buffer = buffer, .window = WINDOW_ALWAYS, .tid = TID_UNKNOWN };
	bool is_first = true;

	array_for_each(part, &manifest->fragments) {
		if (part->buffer != buffer)
			continue;
		span.tid = is_first || span.tid == part->tid ? part->tid : TID_UNKNOWN;
		span.window.begin = is_first ? part->window.begin : span.window.begin;
		span.window.end = part->window.end;
		is_first = false;
	}
	return span;
}

static int add_probe_file(struct snapshot_reader *reader, const struct manifest *manifest,
			  struct cst_error **error)
{
	struct cst_capture *capture = reader->capture;
	int port = find_port_buffer(capture);
	struct fragment fragment = span_fragments(manifest, MAX(port, 0));
	cleanup_stream struct stream stream = { .fd = -1 };
	struct extent whole;

	if (port < 0 && capture->buffers.count > 1)
		return error_set(
			error, CST_ERROR_BAD_ARGUMENT,
			"%s has several buffers and none is a trace port, so --trace fits none",
			reader->directory);
	if (stream_open(&stream, reader->options->trace_file, error) < 0 ||
	    stream_keep(&stream, capture, &whole, error) < 0 ||
	    capture_add_fragment(capture, &fragment, error) < 0 ||
	    capture_add_extent(capture, whole, error) < 0)
		return -1;
	return framing_find(capture, framing_stated_or(reader->options->framing, ANY_FRAMING),
			    error);
}

int fragments_add(struct snapshot_reader *reader, const struct manifest *manifest,
		  struct cst_error **error)
{
	struct cst_capture *capture = reader->capture;
	int port = find_port_buffer(capture);

	if (reader->options->trace_file)
		return add_probe_file(reader, manifest, error);
	array_for_each(fragment, &manifest->fragments)
		if (add_slice(reader, *fragment, error) < 0)
			return -1;
	for (size_t i = 0; i < reader->buffers.count; i++) {
		const struct buffer_files *files = &reader->buffers.items[i];

		if (!files->used && (files->size || !reader->has_manifest) &&
		    add_whole(reader, i, error) < 0)
			return -1;
	}
	if (port >= 0 && !reader->buffers.items[port].size)
		capture->why_empty = text_format("the trace left the chip through %s; pass what "
						 "the probe collected with --trace FILE",
						 capture->buffers.items[port].name);
	return 0;
}
