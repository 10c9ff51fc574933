/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/profile/divergence-text.h"

#include <inttypes.h>

#include "decoder/output/escape.h"
#include "decoder/output/listing/comments.h"
#include "decoder/output/listing/source-files.h"
#include "decoder/output/profile/labels.h"

enum { SHOWN_FRAMES = 100 };

struct page {
	struct writer *out;
	struct cst_lines *lines; /* either can be NULL */
	struct source_files *files;
};

static void write_owned_text(struct writer *out, char *text)
{
	writer_new_text(out, text);
	free(text);
}

static void write_source(const struct page *page, const struct cst_line *frame)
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

static void write_frame(const struct page *page, const struct flow_digest *run,
			const struct divergence_frame *frame, bool wants_source)
{
	const struct cst_line *lines = NULL;
	struct writer *out = page->out;
	size_t count = 0;

	writer_style(out, STYLE_SYMBOL);
	if (frame->image)
		writer_location(out, frame->image, frame->offset);
	else
		write_owned_text(out, function_label(run->stacks, frame->function, CST_NAME_SHORT));
	writer_style(out, STYLE_PLAIN);
	if (page->lines && frame->image)
		count = cst_lines_frames(page->lines, frame->image, frame->offset, &lines);
	for (size_t i = 0; i < count; i++) {
		writer_string(out, i ? ", inlined at " : "  ");
		write_frame_line(out, &lines[i]);
	}
	writer_char(out, '\n');
	if (wants_source && count && lines->file)
		write_source(page, lines);
}

static void write_stack(const struct page *page, const struct flow_digest *run)
{
	const struct divergence_site *site = &run->site;

	for (size_t level = 0; level < MIN(site->before.count, SHOWN_FRAMES); level++) {
		writer_format(page->out, "  #%-2zu ", level);
		write_frame(page, run, &site->before.items[site->before.count - 1 - level],
			    level == 0);
	}
	if (site->before.count > SHOWN_FRAMES)
		writer_format(page->out, "  and %zu more frames\n",
			      site->before.count - SHOWN_FRAMES);
}

static void start_side(struct writer *out, int side, const char *name)
{
	writer_style(out, STYLE_HEADING);
	writer_string(out, side ? "> " : "< ");
	writer_text(out, name);
	writer_style(out, STYLE_PLAIN);
}

static void write_thread(struct writer *out, const struct flow_digest *run, uint32_t index)
{
	writer_string(out, "thread ");
	write_owned_text(out, thread_label(cst_stacks_thread(run->stacks, index)));
}

static void write_side(const struct page *page, const struct flow_digest *run, int side,
		       const char *name)
{
	const struct divergence_site *site = &run->site;

	start_side(page->out, side, name);
	writer_string(page->out, " (");
	write_thread(page->out, run, site->thread);
	writer_string(page->out, site->has_loss	      ? ") has a gap, and "
				 : site->has_no_image ? ") runs code that has no image, and "
						      : ") ");
	if (!site->has_next)
		return writer_string(page->out, "ends\n");
	writer_string(page->out, site->position ? "goes on at " : "starts at ");
	write_frame(page, run, &site->next, true);
}

static bool is_in_foreign_code(const struct divergence_site *site, struct cst_lines *lines)
{
	const struct divergence_frame *last =
		site->before.count ? &site->before.items[site->before.count - 1] : NULL;
	struct cst_line frame;

	return lines && last && last->image &&
	       !cst_lines_find(lines, last->image, last->offset, &frame);
}

void divergence_write(const struct divergence *divergence, const char *const names[2],
		      bool is_certain, struct cst_lines *lines, struct writer *out)
{
	struct page page = { out, lines, source_files_new(NULL) };
	const struct divergence_site *site = &divergence->runs[0].site;

	writer_format(out, "The runs %s after %" PRIu64 " instructions%s\n",
		      is_certain ? "part" : "cannot be compared", site->position,
		      site->before.count ? ", the last of them at:" : ".");
	write_stack(&page, &divergence->runs[0]);
	for (int side = 0; side < 2; side++)
		write_side(&page, &divergence->runs[side], side, names[side]);
	if (divergence->differing > 1)
		writer_format(out, "Other pairs of threads that part later: %zu\n",
			      divergence->differing - 1);
	if (is_certain && is_in_foreign_code(site, lines))
		writer_string(
			out, "With --own-code, only the code that has source lines is compared.\n");
	source_files_free(page.files);
}

void divergence_write_unpaired(const struct divergence *divergence, const char *const names[2],
			       struct writer *out)
{
	for (int side = 0; side < 2; side++) {
		for (size_t i = divergence->threads[!side].count;
		     i < divergence->threads[side].count; i++) {
			start_side(out, side, names[side]);
			writer_string(out, " alone has ");
			write_thread(out, &divergence->runs[side],
				     divergence->threads[side].items[i]->index);
			writer_char(out, '\n');
		}
	}
}
