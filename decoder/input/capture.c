/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/capture.h"

#include <stdarg.h>

#include "common/util/directory.h"
#include "common/util/file.h"
#include "common/util/text.h"
#include "decoder/input/raw/sequel.h"

struct cst_capture *capture_new(const struct cst_capture_options *options, struct cst_error **error)
{
	struct cst_capture *capture = calloc(1, sizeof(*capture));

	if (!capture) {
		error_no_memory(error);
		return NULL;
	}
	capture->images = image_set_new(options, error);
	if (!capture->images) {
		free(capture);
		return NULL;
	}
	return capture;
}

static void free_sources_and_buffers(struct cst_capture *capture)
{
	array_for_each(source, &capture->sources) {
		free((char *)source->public.name);
		if (source->processes != capture->processes)
			process_table_free(source->processes);
		array_free(&source->own_history);
	}
	array_free(&capture->sources);
	array_for_each(buffer, &capture->buffers) {
		free(buffer->name);
		array_free(&buffer->sources);
	}
	array_free(&capture->buffers);
}

void capture_free(struct cst_capture *capture)
{
	if (!capture)
		return;
	sequel_free(capture->sequel);
	free_sources_and_buffers(capture);
	array_free(&capture->fragments);
	array_free(&capture->extents);
	exec_marks_free(&capture->exec_marks);
	process_table_free(capture->processes);
	code_changes_free(&capture->changes);
	image_set_free(capture->images);
	array_for_each(fd, &capture->descriptors)
		close(*fd);
	array_free(&capture->descriptors);
	array_free(&capture->history);
	array_free(&capture->shared_history);
	array_free(&capture->pauses);
	array_free(&capture->selection.pids);
	array_free(&capture->selection.tids);
	array_free(&capture->filters);
	array_free(&capture->filtered_code);
	array_for_each(property, &capture->properties) {
		free(property->name);
		free(property->value);
	}
	array_free(&capture->properties);
	array_for_each(warning, &capture->warnings)
		free(*warning);
	array_free(&capture->warnings);
	free(capture->why_empty);
	free(capture->root);
	array_for_each(file, &capture->files)
		free(*file);
	array_free(&capture->files);
	free(capture);
}

int capture_add_source(struct cst_capture *capture, const char *name, const struct cst_unit *unit,
		       int32_t cpu, struct cst_error **error)
{
	cleanup_free char *copy = strdup(name);
	struct source *source;

	if (capture->sources.count >= MAX_SOURCES)
		return error_set(error, CST_ERROR_LIMIT,
				 "the capture has more than the limit of %d trace sources",
				 MAX_SOURCES);
	source = copy ? array_push(&capture->sources) : NULL;
	if (!source)
		return error_no_memory(error);
	source->public = (struct cst_source){
		.name = TAKE(copy),
		.unit = *unit,
		.trace_id = cst_unit_trace_id(unit),
		.cpu = cpu,
	};
	source->is_selected = true;
	return capture->sources.count - 1;
}

int capture_add_buffer(struct cst_capture *capture, const char *name, enum cst_framing framing,
		       struct cst_error **error)
{
	cleanup_free char *copy = strdup(name);
	struct buffer *buffer = copy ? array_push(&capture->buffers) : NULL;

	if (!buffer)
		return error_no_memory(error);
	buffer->name = TAKE(copy);
	buffer->framing = framing;
	return capture->buffers.count - 1;
}

int capture_route(struct cst_capture *capture, uint32_t buffer, uint16_t source,
		  struct cst_error **error)
{
	struct buffer *sink = &capture->buffers.items[buffer];

	array_for_each(routed, &sink->sources)
		if (*routed == source)
			return routed - sink->sources.items;
	if (!array_append(&sink->sources, source))
		return error_no_memory(error);
	return sink->sources.count - 1;
}

int capture_add_fragment(struct cst_capture *capture, const struct fragment *fragment,
			 struct cst_error **error)
{
	struct fragment empty = *fragment;

	empty.first_extent = capture->extents.count;
	empty.extent_count = 0;
	empty.size = 0;
	if (!array_append(&capture->fragments, empty))
		return error_no_memory(error);
	return capture->fragments.count - 1;
}

int capture_add_extent(struct cst_capture *capture, struct extent extent, struct cst_error **error)
{
	struct fragment *fragment = &capture->fragments.items[capture->fragments.count - 1];

	if (!array_append(&capture->extents, extent))
		return error_no_memory(error);
	fragment->extent_count++;
	fragment->size += extent.size;
	return capture->extents.count - 1;
}

int capture_keep_descriptor(struct cst_capture *capture, int fd, struct cst_error **error)
{
	if (array_append(&capture->descriptors, fd))
		return 0;
	close(fd);
	return error_no_memory(error);
}

int capture_note_file(struct cst_capture *capture, const char *path, bool has_trace,
		      struct cst_error **error)
{
	char **file = array_push(&capture->files);

	if (!file || !(*file = strdup(path)))
		return error_no_memory(error);
	if (has_trace && !capture->outside_trace && !capture_holds(capture, path))
		capture->outside_trace = *file;
	return 0;
}

static void keep_warning(struct cst_capture *capture, char *text)
{
	array_for_each(warning, &capture->warnings) {
		if (strcmp(*warning, text) == 0) {
			free(text);
			return;
		}
	}
	if (!array_append(&capture->warnings, text))
		free(text);
}

void capture_warn(struct cst_capture *capture, const char *format, ...)
{
	va_list arguments;
	char *text;

	if (capture->warnings.count > MAX_WARNINGS)
		return;
	if (capture->warnings.count == MAX_WARNINGS)
		format = "further warnings are left out";
	va_start(arguments, format);
	if ((text = text_vformat(format, arguments)))
		keep_warning(capture, text);
	va_end(arguments);
}

bool capture_holds(const struct cst_capture *capture, const char *path)
{
	return path_is_within(path, capture->root);
}

const char *capture_find_file(const struct cst_capture *capture,
			      bool (*test)(const char *file, const char *other), const char *other)
{
	const struct cst_image *image;

	array_for_each(file, &capture->files)
		if (test(*file, other))
			return *file;
	for (size_t i = 0; (image = image_set_get(capture->images, i)); i++) {
		const char *files[] = { cst_image_file(image), cst_image_symbol_file(image) };

		for (size_t k = 0; k < COUNT_OF(files); k++)
			if (files[k] && test(files[k], other))
				return files[k];
	}
	return NULL;
}

int capture_read(const struct cst_capture *capture, const struct fragment *fragment,
		 uint64_t offset, void *bytes, size_t size, struct cst_error **error)
{
	const char *name = capture->buffers.items[fragment->buffer].name;

	for (uint32_t i = 0; i < fragment->extent_count && size; i++) {
		const struct extent *extent = &capture->extents.items[fragment->first_extent + i];
		size_t part;

		if (offset >= extent->size) {
			offset -= extent->size;
			continue;
		}
		part = MIN(size, extent->size - offset);
		if (file_read_at(extent->fd, name, bytes, part, extent->offset + offset, error) < 0)
			return -1;
		bytes = (uint8_t *)bytes + part;
		size -= part;
		offset = 0;
	}
	return size ? error_set(error, CST_ERROR_BAD_INPUT, "%s is cut short", name) : 0;
}
