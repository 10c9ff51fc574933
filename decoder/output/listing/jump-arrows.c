/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/jump-arrows.h"

/* Each has a bit for each track. Track 0 is nearest to the code. */
struct arrow_row {
	uint8_t up, down; /* a line leaves the row that way */
	uint8_t ends; /* an arrow starts or ends here */
	bool is_target;
};

struct arrow {
	size_t from, to, low, high;
};

static int compare_lengths(const void *left, const void *right)
{
	const struct arrow *a = left, *b = right;

	return COMPARE(a->high - a->low, b->high - b->low) ?: COMPARE(a->from, b->from);
}

static void draw(struct jump_arrows *arrows, const struct arrow *arrow)
{
	struct arrow_row *rows = arrows->rows.items;
	unsigned int used = 0, track;

	for (size_t i = arrow->low; i <= arrow->high; i++)
		used |= rows[i].up | rows[i].down | rows[i].ends;
	track = __builtin_ctz(~used);
	if (track >= MAX_ARROW_TRACKS)
		return;
	arrows->tracks = MAX(arrows->tracks, track + 1);
	for (size_t i = arrow->low; i < arrow->high; i++) {
		rows[i].down |= 1 << track;
		rows[i + 1].up |= 1 << track;
	}
	rows[arrow->from].ends |= 1 << track;
	rows[arrow->to].ends |= 1 << track;
	rows[arrow->to].is_target = true;
}

bool jump_arrows_lay_out(struct jump_arrows *arrows, const struct annotation *annotation)
{
	ARRAY(struct arrow) list = { 0 };

	if (!array_extend_to(&arrows->rows, annotation->instructions.count) ||
	    !array_reserve(&list, annotation->instructions.count))
		return false;
	for (size_t from = 0; from < annotation->instructions.count; from++) {
		size_t to = annotation->instructions.items[from].target;

		if (to != NO_TARGET && annotation->instructions.items[from].taken)
			list.items[list.count++] =
				(struct arrow){ from, to, MIN(from, to), MAX(from, to) };
	}
	array_sort(&list, compare_lengths);
	array_for_each(arrow, &list)
		draw(arrows, arrow);
	array_free(&list);
	return true;
}

enum glyph { BLANK, VERTICAL, HORIZONTAL, TOP, BOTTOM, HEAD };

static enum glyph glyph_at(const struct arrow_row *row, unsigned int track)
{
	if (BIT(row->ends, track))
		return BIT(row->down, track) ? TOP : BOTTOM;
	if (BIT(row->up, track))
		return VERTICAL;
	return row->ends >> track ? HORIZONTAL : BLANK;
}

void jump_arrows_write(const struct jump_arrows *arrows, size_t index, bool is_above,
		       struct writer *out)
{
	static const char *const glyphs[2][HEAD + 1] = {
		{ " ", "|", "-", "/", "\\", ">" },
		{ " ", "\u2502", "\u2500", "\u250c", "\u2514", ">" },
	};
	const char *const *set = glyphs[out->has_colour];
	struct arrow_row row = { 0 };

	if (!arrows->tracks)
		return;
	if (index < arrows->rows.count)
		row = is_above ? (struct arrow_row){ .up = arrows->rows.items[index].up }
			       : arrows->rows.items[index];
	writer_style(out, STYLE_EVENT);
	for (unsigned int track = arrows->tracks; track--;)
		writer_string(out, set[glyph_at(&row, track)]);
	writer_string(out, set[row.is_target ? HEAD : row.ends ? HORIZONTAL : BLANK]);
	writer_style(out, STYLE_PLAIN);
	writer_char(out, ' ');
}

void jump_arrows_release(struct jump_arrows *arrows)
{
	array_free(&arrows->rows);
	arrows->tracks = 0;
}
