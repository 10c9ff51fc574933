/* SPDX-License-Identifier: Apache-2.0 */
/* Adds what cstrace.yaml says to what the ini files said. */
#include "decoder/input/snapshot/reader.h"

static int refuse_name(const struct snapshot_reader *reader, const char *kind, const char *name,
		       struct cst_error **error)
{
	return error_set(error, CST_ERROR_BAD_INPUT,
			 "%s/" MANIFEST_FILE " names the %s %s, which the ini files lack",
			 reader->directory, kind, name);
}

/* Afterwards the history names sources by their indexes in the capture. */
static void renumber_switches(struct snapshot_reader *reader, struct manifest *manifest)
{
	array_for_each(event, &manifest->history) {
		int device;

		if (event->kind != HISTORY_SWITCH || event->source >= manifest->sources.count)
			continue;
		device = reader_find_name(reader, NAME_DEVICE,
					  manifest->sources.items[event->source].name);
		event->source = reader->devices.items[device].source;
	}
}

static int set_cpus(struct snapshot_reader *reader, const struct manifest *manifest,
		    struct cst_error **error)
{
	array_for_each(source, &manifest->sources) {
		int device = reader_find_name(reader, NAME_DEVICE, source->name);
		int index = device < 0 ? -1 : reader->devices.items[device].source;

		if (index < 0)
			return refuse_name(reader, "source", source->name, error);
		reader->capture->sources.items[index].public.cpu = MAX(source->cpu, -1);
	}
	return 0;
}

/* Afterwards the fragments name buffers by their indexes in the capture. */
static int match_buffers(struct snapshot_reader *reader, struct manifest *manifest,
			 struct cst_error **error)
{
	uint16_t indexes[MAX_BUFFERS];

	array_for_each(buffer, &manifest->buffers) {
		int index = reader_find_name(reader, NAME_BUFFER, buffer->name);
		struct buffer *own = index < 0 ? NULL : &reader->capture->buffers.items[index];

		if (!own)
			return refuse_name(reader, "buffer", buffer->name, error);
		if (buffer->framing == CST_FRAMING_TPIU && own->framing == CST_FRAMING_MEMORY)
			own->framing = CST_FRAMING_TPIU;
		indexes[buffer - manifest->buffers.items] = index;
	}
	array_for_each(fragment, &manifest->fragments)
		fragment->buffer = indexes[fragment->buffer];
	return 0;
}

static int add_image(struct snapshot_reader *reader, const struct manifest_image *image,
		     struct cst_error **error)
{
	cleanup_free char *file = image->file ? reader_path(reader, image->file, error) : NULL;
	cleanup_free char *symbols =
		image->symbols ? reader_path(reader, image->symbols, error) : NULL;
	struct image_description description = { .path = image->path,
						 .build_id = image->build_id,
						 .checksum = image->checksum,
						 .file = file,
						 .symbols = symbols,
						 .address = image->address };

	if ((image->file && !file) || (image->symbols && !symbols))
		return -1;
	return image_set_add(reader->capture->images, &description, error);
}

/* Afterwards the history and the filters name images by their indexes in the capture. */
static int add_images(struct snapshot_reader *reader, struct manifest *manifest,
		      struct cst_error **error)
{
	cleanup_free int *indexes = calloc(manifest->images.count + 1, sizeof(*indexes));

	if (!indexes)
		return error_no_memory(error);
	for (size_t i = 0; i < manifest->images.count; i++) {
		indexes[i] = add_image(reader, &manifest->images.items[i], error);
		if (indexes[i] < 0)
			return -1;
	}
	array_for_each(event, &manifest->history)
		event->image = indexes[event->image];
	array_for_each(filter, &manifest->filters)
		if (filter->image >= 0)
			filter->image = indexes[filter->image];
	return 0;
}

/* @to must be empty. */
#define MOVE_ARRAY(to, from)                                                                       \
	do {                                                                                       \
		(to)->items = TAKE((from)->items);                                                 \
		(to)->count = (to)->capacity = (from)->count;                                      \
		array_free(from);                                                                  \
	} while (0)

int recording_read(struct snapshot_reader *reader, struct cst_error **error)
{
	struct manifest *manifest = &reader->manifest;
	struct cst_capture *capture = reader->capture;

	if (set_cpus(reader, manifest, error) < 0 || match_buffers(reader, manifest, error) < 0 ||
	    add_images(reader, manifest, error) < 0)
		return -1;
	renumber_switches(reader, manifest);
	MOVE_ARRAY(&capture->history, &manifest->history);
	MOVE_ARRAY(&capture->filters, &manifest->filters);
	MOVE_ARRAY(&capture->properties, &manifest->properties);
	MOVE_ARRAY(&capture->pauses, &manifest->pauses);
	capture->crash = manifest->crash;
	capture->trigger = manifest->trigger;
	capture->clock = manifest->clock;
	capture->main_pid = manifest->main_pid;
	capture->sampled = manifest->sampled;
	capture->selection.only_known_threads = manifest->only_known_threads;
	return 0;
}
