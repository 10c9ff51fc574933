/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/gdb/code-view.h"

#include <gelf.h>

/* Outer frames rarely lie in code that the inner ones have not shown. */
enum { TEACHING_FRAMES = 64 };

DEFINE_CLEANUP(Elf *, elf_end)

bool image_suits_gdb(const struct cst_image *image)
{
	uint64_t size;
	const uint8_t *bytes = cst_image_bytes(image, &size);
	const size_t type = offsetof(Elf32_Ehdr, e_type);

	return cst_image_is_elf(image) && (bytes[type] == ET_EXEC || bytes[type] == ET_DYN);
}

bool image_has_names(const struct cst_image *image)
{
	struct cst_symbol symbol;

	return image_suits_gdb(image) || cst_image_list_symbol(image, 0, &symbol);
}

static bool mapping_shows(const struct cst_mapping *mapping, const struct cst_image *image,
			  uint64_t offset, uint64_t address)
{
	return mapping->image == image && address >= mapping->start && address < mapping->end &&
	       address - mapping->start == offset - mapping->offset;
}

static bool view_shows(const struct code_view *view, const struct cst_image *image, uint64_t offset,
		       uint64_t address)
{
	array_for_each(placed, &view->images)
		if (mapping_shows(&placed->mapping, image, offset, address))
			return true;
	return false;
}

bool code_view_lacks(const struct code_view *view, const struct found_record *sighting)
{
	const struct cst_block *block = sighting->block;

	return sighting->runner.execs != view->owner.execs ||
	       (block->image &&
		!view_shows(view, block->image, block->offset, sighting->record.address) &&
		image_has_names(block->image));
}

uint64_t code_view_address_of(const struct code_view *view, const struct cst_image *image,
			      uint64_t offset)
{
	array_for_each(placed, &view->images) {
		uint64_t address = placed->mapping.start + (offset - placed->mapping.offset);

		if (mapping_shows(&placed->mapping, image, offset, address))
			return address;
	}
	return 0;
}

static const uint8_t *span_bytes(const struct constant_span *span, const struct cst_image *image,
				 uint64_t address, uint64_t *size)
{
	uint64_t file_size, offset = span->offset + (address - span->address);
	const uint8_t *bytes = cst_image_bytes(image, &file_size);
	struct cst_symbol symbol;

	if (address - span->address >= span->size || offset >= file_size)
		return NULL;
	*size = MIN(span->size - (address - span->address), file_size - offset);
	if (!span->holds_data_too)
		return bytes + offset;
	if (!cst_image_symbol(image, offset, &symbol))
		return NULL;
	*size = MIN(*size, symbol.offset + symbol.size - offset);
	return bytes + offset;
}

const uint8_t *code_view_bytes(const struct code_view *view, uint64_t address, uint64_t *size)
{
	for (size_t i = view->images.count; i--;) {
		const struct placed_image *placed = &view->images.items[i];

		array_for_each(span, &placed->spans) {
			const uint8_t *bytes =
				span_bytes(span, placed->mapping.image, address, size);

			if (bytes)
				return bytes;
		}
	}
	return NULL;
}

static bool list_spans(struct placed_image *placed)
{
	const struct cst_mapping *mapping = &placed->mapping;
	uint64_t size;
	const uint8_t *bytes = cst_image_bytes(mapping->image, &size);
	CLEANUP(elf_end) Elf *elf = NULL;
	GElf_Phdr header;

	if (!image_suits_gdb(mapping->image))
		return array_append(&placed->spans,
				    (struct constant_span){ mapping->start,
							    mapping->end - mapping->start,
							    .offset = mapping->offset });
	elf = elf_memory((char *)bytes, size);
	for (int i = 0; elf && gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_LOAD && (header.p_flags & (PF_W | PF_X)) != PF_W &&
		    !array_append(&placed->spans,
				  (struct constant_span){ header.p_vaddr + placed->bias,
							  header.p_filesz, header.p_offset,
							  header.p_flags & PF_W }))
			return false;
	return true;
}

/* A mapping starts on a page, which may be before its segment does. */
static uint64_t bias_of(const struct cst_mapping *mapping)
{
	size_t count;
	const struct cst_segment *segments = cst_image_segments(mapping->image, &count);
	uint64_t offset = mapping->offset;

	for (size_t i = count; i--;)
		if (segments[i].is_executable &&
		    segments[i].offset + segments[i].size > mapping->offset)
			offset = MAX(mapping->offset, segments[i].offset);
	return mapping->start + (offset - mapping->offset) -
	       cst_image_link_address(mapping->image, offset);
}

static bool add(struct code_view *view, struct cst_mapping mapping)
{
	struct placed_image *placed = array_push(&view->images);

	if (!placed)
		return false;
	*placed = (struct placed_image){ mapping, .bias = bias_of(&mapping) };
	view->version++;
	view->names_version += image_has_names(mapping.image);
	return list_spans(placed);
}

static void clear(struct code_view *view)
{
	array_for_each(placed, &view->images)
		array_free(&placed->spans);
	view->images.count = 0;
	view->version++;
	view->names_version++;
}

void code_view_release(struct code_view *view)
{
	clear(view);
	array_free(&view->images);
}

/* The segment that @frame runs in, or the whole of an image that has none. */
static struct cst_mapping mapping_around(const struct playback_frame *frame)
{
	size_t count;
	const struct cst_segment *segments = cst_image_segments(frame->image, &count);
	uint64_t offset = 0, size, start;

	cst_image_bytes(frame->image, &size);
	for (size_t i = 0; i < count; i++) {
		if (frame->offset - segments[i].offset < segments[i].size) {
			offset = segments[i].offset;
			size = segments[i].size;
		}
	}
	start = frame->address - (frame->offset - offset);
	return (struct cst_mapping){ start, start + size, frame->image, offset };
}

/* Code without names, such as a patch, lies over a named image and leaves it loaded. */
static bool learn(struct code_view *view, const struct playback_frame *frame)
{
	struct cst_mapping mapping;
	size_t kept = 0;

	if (!frame->image || !frame->address ||
	    view_shows(view, frame->image, frame->offset, frame->address))
		return true;
	mapping = mapping_around(frame);
	array_for_each(old, &view->images) {
		if (old->mapping.start < mapping.end && mapping.start < old->mapping.end &&
		    (image_has_names(mapping.image) || !image_has_names(old->mapping.image)))
			array_free(&old->spans);
		else
			view->images.items[kept++] = *old;
	}
	view->images.count = kept;
	return add(view, mapping);
}

/* Returns 1 if the mappings at @time fit @witness and were taken, 0 if not, or -1. */
static int fill_at(struct code_view *view, const struct playback *playback, uint64_t time,
		   const struct playback_frame *witness, struct cst_error **error)
{
	const struct runner *runner = &playback->now.runner;
	cleanup_free struct cst_mapping *mappings = NULL;
	ssize_t count = cst_capture_mappings(playback->capture,
					     runner->pid > 0 ? (int32_t)runner->thread : -1, time,
					     &mappings, error);
	bool fits = !witness;

	for (ssize_t i = 0; i < count && !fits; i++)
		fits = mapping_shows(&mappings[i], witness->image, witness->offset,
				     witness->address);
	for (ssize_t i = 0; i < count && fits; i++)
		if (cst_image_bytes(mappings[i].image, &(uint64_t){ 0 }) && !add(view, mappings[i]))
			return error_no_memory(error);
	return count < 0 ? -1 : fits;
}

/* The nearest timestamp can lie on the other side of an exec, so the running code decides. */
static int fill(struct code_view *view, struct playback *playback, const frame_array *stack,
		struct cst_error **error)
{
	uint64_t times[] = { CST_TIME_END, CST_TIME_END, CST_TIME_END, 0 };
	const struct playback_frame *witness = NULL;
	int result = 0;

	array_for_each(frame, stack)
		witness = witness ?: frame->image && frame->address ? frame : NULL;
	if (cst_capture_has_clock(playback->capture) &&
	    (playback_time(playback, &playback->now, BACKWARDS, &times[0], error) < 0 ||
	     playback_time(playback, &playback->now, FORWARDS, &times[1], error) < 0))
		return -1;
	clear(view);
	view->owner = playback->now.runner;
	for (size_t i = 0; i < COUNT_OF(times) && !result; i++)
		result = fill_at(view, playback, times[i], witness, error);
	return MIN(result, 0);
}

int code_view_follow(struct code_view *view, struct playback *playback, struct cst_error **error)
{
	const struct runner *runner = &playback->now.runner;
	const frame_array *stack =
		playback_backtrace(playback, &playback->now, runner->thread, error);
	bool is_same = view->owner.thread && view->owner.pid == runner->pid &&
		       view->owner.execs == runner->execs;

	if (!stack || (!is_same && fill(view, playback, stack, error) < 0))
		return -1;
	for (size_t i = MIN(stack->count, (size_t)TEACHING_FRAMES); i--;)
		if (!learn(view, &stack->items[i]))
			return error_no_memory(error);
	return 0;
}
