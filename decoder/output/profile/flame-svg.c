/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>

#include "decoder/output/escape.h"
#include "decoder/output/profile/flames.h"

/* The picture takes the width of its window. Without a script, labels are cut for this one. */
enum { WIDTH = 1200, MARGIN = 10, HEADER = 62, FOOTER = 30, ROW = 17, CHARACTER = 7, PADDING = 3 };
#define SPAN (0.98 * WIDTH)
/* With more rows than a window shows, the callers go on top, where the window opens. */
#define MAX_UPRIGHT_ROWS 36
/* A frame is left out below a tenth of a pixel, or wider if there would be too many. */
#define NARROWEST 0.1
#define MAX_FRAMES 20000

static const char style[] =
	"<style>text{font:11.5px monospace;fill:#1a1a1a}.title{font:bold 17px sans-serif}"
	".note{font:12px sans-serif;fill:#555}.f{cursor:pointer}.f:hover rect{stroke:#000}"
	".match rect{fill:#e070f0}#search{cursor:pointer;fill:#0645ad}</style>\n";

/* Names reach the page only through textContent. The numbers are those of the enum above. */
static const char script[] =
	"<script><![CDATA[\n"
	"const frames = [...document.querySelectorAll('.f')].map(g => ({\n"
	"  g, box: g.children[1], label: g.children[2], x: +g.dataset.x, w: +g.dataset.w,\n"
	"  name: g.children[0].textContent.replace(/ \\([^(]*$/, '')}));\n"
	"let shown = frames[0];\n"
	"function zoom(to) {\n"
	"  const span = 0.98 * document.documentElement.getBoundingClientRect().width;\n"
	"  shown = to;\n"
	"  for (const f of frames) {\n"
	"    const from = Math.max(f.x, to.x), w = Math.min(f.x + f.w, to.x + to.w) - from;\n"
	"    const x = 1 + (from - to.x) / to.w * 98, width = w / to.w * 98;\n"
	"    const room = Math.floor((w / to.w * span - 3) / 7);\n"
	"    f.g.style.display = w > 0 ? '' : 'none';\n"
	"    if (w <= 0) continue;\n"
	"    f.box.setAttribute('x', x + '%');\n"
	"    f.box.setAttribute('width', width + '%');\n"
	"    f.label.setAttribute('x', x + '%');\n"
	"    f.label.textContent = f.name.length <= room ? f.name\n"
	"      : room < 3 ? '' : f.name.slice(0, room - 2) + '..';\n"
	"  }\n"
	"}\n"
	"function search(text) {\n"
	"  let sum = 0, end = 0;\n"
	"  for (const f of frames)\n"
	"    if (f.g.classList.toggle('match', !!text && f.name.includes(text)) && f.x >= end)\n"
	"      sum += f.w, end = f.x + f.w;\n"
	"  button.textContent = text ? `${text}: ${(100 * sum / frames[0].w).toFixed(2)}%` : "
	"'Search';\n"
	"}\n"
	"const button = document.getElementById('search');\n"
	"button.onclick = () => search(prompt('Highlight names that contain:'));\n"
	"for (const f of frames) f.g.onclick = () => zoom(f);\n"
	"(onresize = () => zoom(shown))();\n"
	"]]></script>\n";

struct picture {
	const struct flames *flames;
	struct writer *out;
	uint64_t least; /* the cost of the narrowest frame that is drawn */
	unsigned int rows;
	size_t hidden;
	ARRAY(uint64_t) image_costs;
};

static void choose_frames(struct picture *picture)
{
	const struct flames *flames = picture->flames;

	for (picture->least = (uint64_t)((double)flames->total * NARROWEST / SPAN) + 1;;
	     picture->least *= 2) {
		picture->rows = 1;
		picture->hidden = 0;
		array_for_each(flame, &flames->all) {
			if (flame->total < picture->least)
				picture->hidden++;
			else
				picture->rows = MAX(picture->rows, flame->depth + 2);
		}
		if (flames->all.count - picture->hidden <= MAX_FRAMES)
			return;
	}
}

static void weigh_images(struct picture *picture)
{
	array_for_each(flame, &picture->flames->all) {
		uint32_t image = picture->flames->names.items[flame->name].image;

		if (image != CST_NO_IMAGE && array_extend_to(&picture->image_costs, image + 1))
			picture->image_costs.items[image] += flame->self;
	}
}

/* Each image has a hue, the warmest for the costliest, and each name a shade of it. */
static void write_colour(const struct picture *picture, const struct flame_name *name)
{
	static const unsigned int hues[] = { 28, 205, 100, 265, 52, 170, 330 };
	unsigned int shade = hash_bytes(name->text, strlen(name->text)) >> 8 & 0xffff;
	size_t rank = 0;

	if (name->image >= picture->image_costs.count)
		return writer_string(picture->out, "#d4d4d4");
	array_for_each(cost, &picture->image_costs)
		rank += *cost > picture->image_costs.items[name->image];
	writer_format(picture->out, "hsl(%u,80%%,%u%%)",
		      hues[rank % COUNT_OF(hues)] + shade % 17 - 8, 62 + shade % 15);
}

static void write_label(struct writer *out, const char *name, double width)
{
	size_t room = width > PADDING ? (size_t)((width - PADDING) / CHARACTER) : 0;
	char cut[WIDTH / CHARACTER];

	if (strlen(name) <= room)
		return writer_xml(out, name);
	if (room < 3)
		return;
	for (room -= 2; room && (name[room] & 0xc0) == 0x80;)
		room--;
	snprintf(cut, sizeof(cut), "%.*s..", (int)room, name);
	writer_xml(out, cut);
}

static void write_frame(const struct picture *picture, const struct flame_name *name,
			unsigned int row, uint64_t start, uint64_t cost)
{
	struct writer *out = picture->out;
	double total = (double)picture->flames->total;
	double x = 1 + 98 * (double)start / total, share = (double)cost / total;
	unsigned int y =
		HEADER + (picture->rows > MAX_UPRIGHT_ROWS ? row : picture->rows - 1 - row) * ROW;

	writer_format(out, "<g class=\"f\" data-x=\"%" PRIu64 "\" data-w=\"%" PRIu64 "\"><title>",
		      start, cost);
	writer_xml(out, name->text);
	writer_format(out, " (%" PRIu64 " %s, %.2f%%)</title>", cost, picture->flames->unit,
		      100 * (double)cost / total);
	writer_format(out,
		      "<rect x=\"%.3f%%\" y=\"%u\" width=\"%.3f%%\" height=\"%d\" rx=\"2\" fill=\"",
		      x, y, 98 * share, ROW - 1);
	write_colour(picture, name);
	writer_format(out, "\"/><text x=\"%.3f%%\" dx=\"%d\" y=\"%u\">", x, PADDING, y + ROW - 5);
	write_label(out, name->text, SPAN * share);
	writer_string(out, "</text></g>\n");
}

static void write_header(const struct picture *picture, const char *title)
{
	const struct flames *flames = picture->flames;
	unsigned int height = HEADER + picture->rows * ROW + FOOTER;
	struct writer *out = picture->out;

	writer_format(out,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n"
		      "%s<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		      "<text class=\"title\" x=\"%d\" y=\"26\">",
		      height, style, MARGIN);
	writer_xml(out, title);
	writer_format(out, "</text>\n<text class=\"note\" x=\"%d\" y=\"46\">", MARGIN);
	writer_grouped(out, flames->total, 0);
	writer_format(out, " %s%s%s</text>\n", flames->unit, flames->caveat ? "; " : "",
		      flames->caveat ?: "");
	writer_format(out,
		      "<text class=\"note\" id=\"search\" x=\"99%%\" y=\"26\" text-anchor=\"end\">"
		      "Search</text>\n<text class=\"note\" x=\"%d\" y=\"%u\">"
		      "Callers are %s, and colour shows the image. Click a frame to zoom.",
		      MARGIN, height - MARGIN,
		      picture->rows > MAX_UPRIGHT_ROWS ? "above" : "below");
	if (picture->hidden)
		writer_format(out, " %zu frames under %" PRIu64 " %s are not drawn.",
			      picture->hidden, picture->least, flames->unit);
	writer_string(out, "</text>\n");
}

void flames_write_svg(const struct flames *flames, const char *title, struct writer *out)
{
	struct picture picture = { .flames = flames, .out = out };
	uint64_t starts[MAX_TREE_DEPTH + 4] = { 0 };

	choose_frames(&picture);
	weigh_images(&picture);
	write_header(&picture, title);
	write_frame(&picture, &(struct flame_name){ "all", CST_NO_IMAGE }, 0, 0, flames->total);
	array_for_each(flame, &flames->all) {
		uint64_t start = starts[flame->depth];

		starts[flame->depth] += flame->total;
		starts[flame->depth + 1] = start;
		if (flame->total >= picture.least)
			write_frame(&picture, &flames->names.items[flame->name], flame->depth + 1,
				    start, flame->total);
	}
	writer_string(out, script);
	writer_string(out, "</svg>\n");
	array_free(&picture.image_costs);
}
