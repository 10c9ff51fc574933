/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/calls/parting-text.h"

#include <inttypes.h>

#include "decoder/output/calls/labels.h"
#include "decoder/output/escape.h"
#include "decoder/output/text/comments.h"
#include "decoder/output/text/source-files.h"

enum { SHOWN_FRAMES = 100 };

struct page {
	struct writer *out;
	struct source_lines *lines; /* either can be NULL */
	struct source_files *files;
};

static void write_owned_text(struct writer *out, char *text)
{
	writer_new_text(out, text);
	free(text);
}

static void write_source(const struct page *page, const struct source_frame *frame)
{
	size_t size;
	const char *text = page->files
				   ? source_files_line(page->files, frame->file, frame->line, &size)
				   : NULL;

	if (!text)
		return;
	writer_string(page->out, "        ");
	writer_style(page->out, STYLE_SOURCE);
	writer_source_text(page->out, text, size);
	writer_style(page->out, STYLE_PLAIN);
	writer_char(page->out, '\n');
}

static void write_frame(const struct page *page, const struct course *run,
			const struct scene_frame *frame, bool wants_source)
{
	const struct source_frame *lines = NULL;
	struct writer *out = page->out;
	size_t count = 0;

	writer_style(out, STYLE_SYMBOL);
	if (frame->image)
		writer_location(out, frame->image, frame->offset);
	else
		write_owned_text(out, function_label(call_stacks_functions(run->stacks),
						     frame->function, NAME_SHORT));
	writer_style(out, STYLE_PLAIN);
	if (page->lines && frame->image)
		count = source_lines_frames(page->lines, frame->image, frame->offset, &lines);
	for (size_t i = 0; i < count; i++) {
		writer_string(out, i ? ", inlined at " : "  ");
		write_frame_line(out, &lines[i]);
	}
	writer_char(out, '\n');
	if (wants_source && count && lines->file)
		write_source(page, lines);
}

static void write_stack(const struct page *page, const struct course *run)
{
	const struct scene *scene = &run->scene;

	for (size_t level = 0; level < MIN(scene->before.count, SHOWN_FRAMES); level++) {
		writer_format(page->out, "  #%-2zu ", level);
		write_frame(page, run, &scene->before.items[scene->before.count - 1 - level],
			    level == 0);
	}
	if (scene->before.count > SHOWN_FRAMES)
		writer_format(page->out, "  and %zu more frames\n",
			      scene->before.count - SHOWN_FRAMES);
}

static void start_side(struct writer *out, int side, const char *name)
{
	writer_style(out, STYLE_HEADING);
	writer_string(out, side ? "> " : "< ");
	writer_text(out, name);
	writer_style(out, STYLE_PLAIN);
}

static void write_thread(struct writer *out, const struct course *run, uint32_t index)
{
	writer_string(out, "thread ");
	write_owned_text(out, thread_label(call_stacks_thread(run->stacks, index)));
}

static void write_side(const struct page *page, const struct course *run, int side,
		       const char *name)
{
	const struct scene *scene = &run->scene;

	start_side(page->out, side, name);
	writer_string(page->out, " (");
	write_thread(page->out, run, scene->thread);
	writer_string(page->out, scene->has_loss       ? ") has a gap, and "
				 : scene->has_no_image ? ") runs code that has no image, and "
						       : ") ");
	if (!scene->has_next)
		return writer_string(page->out, "ends\n");
	writer_string(page->out, scene->position ? "goes on at " : "starts at ");
	write_frame(page, run, &scene->next, true);
}

static bool is_in_foreign_code(const struct scene *scene, struct source_lines *lines)
{
	const struct scene_frame *last =
		scene->before.count ? &scene->before.items[scene->before.count - 1] : NULL;
	struct source_frame frame;

	return lines && last && last->image &&
	       !source_lines_find(lines, last->image, last->offset, &frame);
}

void parting_write(const struct parting *parting, const char *const names[2], bool is_certain,
		   struct source_lines *lines, struct writer *out)
{
	struct page page = { out, lines, source_files_new(NULL) };
	const struct scene *scene = &parting->runs[0].scene;

	writer_format(out, "The runs %s after %" PRIu64 " instructions%s\n",
		      is_certain ? "part" : "cannot be compared", scene->position,
		      scene->before.count ? ", the last of them at:" : ".");
	write_stack(&page, &parting->runs[0]);
	for (int side = 0; side < 2; side++)
		write_side(&page, &parting->runs[side], side, names[side]);
	if (parting->differing > 1)
		writer_format(out, "Other pairs of threads that part later: %zu\n",
			      parting->differing - 1);
	if (is_certain && is_in_foreign_code(scene, lines))
		writer_string(
			out, "With --own-code, only the code that has source lines is compared.\n");
	source_files_free(page.files);
}

void parting_write_unpaired(const struct parting *parting, const char *const names[2],
			    struct writer *out)
{
	for (int side = 0; side < 2; side++) {
		for (size_t i = parting->threads[!side].count; i < parting->threads[side].count;
		     i++) {
			start_side(out, side, names[side]);
			writer_string(out, " alone has ");
			write_thread(out, &parting->runs[side],
				     parting->threads[side].items[i]->index);
			writer_char(out, '\n');
		}
	}
}
