/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/annotated.h"

#include <inttypes.h>

#include "common/util/sorted.h"
#include "decoder/output/escape.h"

#include "decoder/output/names.h"

/* An instruction is hot if it ran at least this share as often as the hottest. */
enum { HOT_SHARE = 2, SHOWN_TARGETS = 8, SHARE_WIDTH = 7 };

struct function_page {
	const struct annotated_page *page;
	const struct annotation *annotation;
	struct writer *out;
	struct jump_arrows arrows;
	int count_width, cycle_width;
	uint64_t most_runs;
	struct cst_line line; /* the last that was shown */
};

/* To one decimal place, with 0.0 and 100.0 kept for never and always. */
static double percent(uint64_t part, uint64_t whole)
{
	double exact = 100 * (double)part / (double)whole;

	return part && part < whole ? MIN(MAX(exact, 0.1), 99.9) : exact;
}

static int width_of(uint64_t value, int least)
{
	char text[DIGITS_ROOM];

	return MAX((int)(put_decimal(text, value) - text), least);
}

static uint64_t rounded(double value)
{
	return (uint64_t)(value + 0.5);
}

static void write_heading(const struct function_page *page)
{
	const struct annotation *annotation = page->annotation;
	cleanup_free char *name = cst_demangle(annotation->symbol.name, CST_NAME_FULL);
	struct writer *out = page->out;

	writer_style(out, STYLE_HEADING);
	writer_string(out, "# ");
	writer_new_text(out, name);
	writer_string(out, " (");
	writer_text(out, cst_image_name(annotation->image));
	writer_format(out, "): %" PRIu64 " instructions", annotation->runs);
	if (page->page->has_cycles)
		writer_format(out, ", %" PRIu64 " cycles", rounded(annotation->cycles));
	writer_style(out, STYLE_PLAIN);
	writer_format(out, "\n#%*s", page->count_width, "count");
	if (page->page->has_cycles)
		writer_format(out, " %*s", page->cycle_width, "cycles");
	writer_format(out, " %*s\n", SHARE_WIDTH, "taken");
}

/* Starts a line of text that comes before instruction @index. */
static void start_note(const struct function_page *page, size_t index)
{
	writer_spaces(page->out, page->count_width +
					 (page->page->has_cycles ? page->cycle_width + 1 : 0) +
					 SHARE_WIDTH + 4);
	jump_arrows_write(&page->arrows, index, true, page->out);
}

static void write_source(struct function_page *page, size_t index)
{
	const struct annotation *annotation = page->annotation;
	const struct cst_line *frames;
	size_t count = cst_lines_frames(page->page->lines, annotation->image,
					annotation->instructions.items[index].offset, &frames),
	       size;
	const char *text;

	if (!count || !frames->line ||
	    (frames->file == page->line.file && frames->line == page->line.line))
		return;
	page->line = *frames;
	start_note(page, index);
	writer_style(page->out, STYLE_FAINT);
	writer_text(page->out, frames->file ? basename(frames->file) : "?");
	writer_format(page->out, ":%" PRIu32, frames->line);
	if (count > 1) {
		writer_string(page->out, " in ");
		writer_function(page->out, frames->function ?: "?");
	}
	writer_style(page->out, STYLE_SOURCE);
	text = source_files_line(page->page->files, frames->file, frames->line, &size);
	if (text) {
		writer_string(page->out, "  ");
		writer_source_text(page->out, text, size);
	}
	writer_style(page->out, STYLE_PLAIN);
	writer_char(page->out, '\n');
}

static void write_counts(const struct function_page *page, const struct annotated_instruction *each)
{
	struct writer *out = page->out;

	writer_style(out, !each->runs				     ? STYLE_FAINT
			  : each->runs > page->most_runs / HOT_SHARE ? STYLE_PROBLEM
								     : STYLE_PLAIN);
	writer_format(out, " %*" PRIu64, page->count_width, each->runs);
	if (page->page->has_cycles)
		writer_format(out, " %*" PRIu64, page->cycle_width, rounded(each->cycles));
	writer_style(out, STYLE_PLAIN);
	if (each->runs && each->branch.flags && each->is_conditional)
		writer_format(out, " %*.1f%%  ", SHARE_WIDTH - 1, percent(each->taken, each->runs));
	else
		writer_spaces(out, SHARE_WIDTH + 3);
}

static void write_code(const struct function_page *page, const struct annotated_instruction *each)
{
	const struct cst_image *image = page->annotation->image;
	uint64_t address = cst_image_link_address(image, each->offset), size, target;
	const struct cst_block block = { image, cst_image_bytes(image, &size) + each->offset,
					 each->offset, .size = each->branch.size,
					 .isa = each->isa };
	struct writer *out = page->out;

	writer_style(out, STYLE_FAINT);
	writer_hex(out, address);
	writer_string(out, "  ");
	writer_style(out, each->runs ? STYLE_PLAIN : STYLE_FAINT);
	if (each->isa == CST_ISA_OTHER)
		writer_string(out, "(data)");
	else
		disassemble(page->page->disassembler, out, &block, 0, address);
	if ((each->branch.flags & (CST_RANGE_BRANCH | CST_RANGE_INDIRECT)) == CST_RANGE_BRANCH &&
	    cst_block_locate(&block, address, address + each->branch.displacement, &target)) {
		writer_string(out, " <");
		writer_place(out, image, target);
		writer_char(out, '>');
	}
	writer_style(out, STYLE_EVENT);
	if (each->loop_entries)
		writer_format(out, "  ; loop entered %" PRIu64 " time%s, %.1f trips each",
			      each->loop_entries, each->loop_entries == 1 ? "" : "s",
			      (double)each->loop_trips / (double)each->loop_entries);
	writer_style(out, STYLE_PLAIN);
	writer_char(out, '\n');
}

static int compare_counts(const void *left, const void *right)
{
	const struct edge_count *a = left, *b = right;

	return COMPARE(b->count, a->count) ?: COMPARE(a->to_image, b->to_image) ?: COMPARE(a->to, b->to);
}

/* Where an indirect jump or call went, the commonest first. */
static void write_targets(const struct function_page *page, size_t index)
{
	const struct annotated_instruction *each = &page->annotation->instructions.items[index];
	const struct edge_count *all = page->page->tables->edges.items;
	size_t count = page->page->tables->edges.count;
	uint32_t image = page->annotation->image_index;
	ARRAY(struct edge_count) edges = { 0 };

	for (size_t at = PARTITION_POINT(
		     i, count,
		     (COMPARE(all[i].from_image, image) ?: COMPARE(all[i].from, each->offset)) < 0);
	     at < count && all[at].from_image == image && all[at].from == each->offset; at++)
		if (!array_append(&edges, all[at]))
			writer_fail(page->out, ENOMEM);
	array_sort(&edges, compare_counts);
	for (size_t i = 0; i < MIN(edges.count, SHOWN_TARGETS + 1); i++) {
		start_note(page, index + 1);
		if (i == SHOWN_TARGETS && edges.count > i + 1) {
			writer_format(page->out, "    ; and %zu more targets\n", edges.count - i);
			break;
		}
		writer_format(page->out, "    ; %" PRIu64 " (%.1f%%) to ", edges.items[i].count,
			      percent(edges.items[i].count, each->taken));
		writer_place(page->out,
			     cst_registry_get(page->page->registry, edges.items[i].to_image)->image,
			     edges.items[i].to);
		writer_char(page->out, '\n');
	}
	array_free(&edges);
}

void annotated_write(const struct annotated_page *shared, const struct annotation *annotation)
{
	struct function_page page = { shared, annotation, .out = shared->out };

	array_for_each(each, &annotation->instructions)
		page.most_runs = MAX(page.most_runs, each->runs);
	page.count_width = width_of(page.most_runs, strlen(" count"));
	page.cycle_width = width_of(rounded(annotation->cycles), strlen(" cycles"));
	if (!jump_arrows_lay_out(&page.arrows, annotation))
		writer_fail(page.out, ENOMEM);
	write_heading(&page);
	for (size_t i = 0; i < annotation->instructions.count; i++) {
		const struct annotated_instruction *each = &annotation->instructions.items[i];

		write_source(&page, i);
		write_counts(&page, each);
		jump_arrows_write(&page.arrows, i, false, page.out);
		write_code(&page, each);
		if (each->taken && (each->branch.flags & (CST_RANGE_INDIRECT | CST_RANGE_RETURN)) ==
					   CST_RANGE_INDIRECT)
			write_targets(&page, i);
	}
	jump_arrows_release(&page.arrows);
}
