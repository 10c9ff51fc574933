/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/profile/comparison-text.h"

#include <inttypes.h>

#include "decoder/output/escape.h"
#include "decoder/output/profile/labels.h"

/* A callee is shown if it accounts for this share of the whole difference, or more. */
enum { LEAST_SHARE = 20, MOST_SHOWN_CALLEES = 8 };

struct comparison_page {
	const struct call_comparison *comparison;
	bool has_nanoseconds;
	uint64_t least;
	struct writer *out;
};

static uint64_t value_of(const struct comparison_page *page, const struct compared_chain *chain,
			 int side)
{
	return page->comparison->has_time ? chain->sides[side].duration
					  : chain->sides[side].instructions;
}

static uint64_t difference_of(const struct comparison_page *page,
			      const struct compared_chain *chain)
{
	uint64_t a = value_of(page, chain, 0), b = value_of(page, chain, 1);

	return a > b ? a - b : b - a;
}

static void write_value(const struct comparison_page *page, const char *sign, uint64_t value)
{
	char text[3 * DIGITS_ROOM];

	*put_duration(stpcpy(text, sign), value,
		      page->comparison->has_time && page->has_nanoseconds) = '\0';
	writer_format(page->out, " %12s", text);
}

static void write_chain(const struct comparison_page *page, const struct compared_chain *chain,
			size_t level)
{
	write_value(page, value_of(page, chain, 1) < value_of(page, chain, 0) ? "-" : "+",
		    difference_of(page, chain));
	for (int side = 0; side < 2; side++)
		write_value(page, "", value_of(page, chain, side));
	writer_format(page->out, " %8" PRIu64 " %8" PRIu64, chain->sides[0].calls,
		      chain->sides[1].calls);
	writer_spaces(page->out, 2 + 2 * level);
	writer_style(page->out, STYLE_SYMBOL);
	writer_text(page->out, chain->name);
	writer_style(page->out, STYLE_PLAIN);
	writer_char(page->out, '\n');
}

static int compare_chains(const struct comparison_page *page, const struct compared_chain *a,
			  const struct compared_chain *b)
{
	return COMPARE(difference_of(page, b), difference_of(page, a)) ?: COMPARE(a, b);
}

/* The callee of @parent that differs most after @last, which may be NULL; or NULL. */
static const struct compared_chain *next_callee(const struct comparison_page *page, size_t parent,
						const struct compared_chain *last)
{
	const struct compared_chain *best = NULL;

	for (size_t i = parent + 1; i < page->comparison->chains.count; i++) {
		const struct compared_chain *chain = &page->comparison->chains.items[i];

		if (chain->parent == parent && difference_of(page, chain) >= page->least &&
		    (!last || compare_chains(page, last, chain) < 0) &&
		    (!best || compare_chains(page, chain, best) < 0))
			best = chain;
	}
	return best;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_COMPARED_DEPTH bounds it */
static void write_tree(const struct comparison_page *page, const struct compared_chain *chain,
		       size_t level)
{
	const struct compared_chain *callee = NULL;

	write_chain(page, chain, level);
	for (int i = 0;
	     i < MOST_SHOWN_CALLEES &&
	     (callee = next_callee(page, chain - page->comparison->chains.items, callee));
	     i++)
		write_tree(page, callee, level + 1);
}

void call_comparison_write(const struct call_comparison *comparison, const char *const names[2],
			   bool has_nanoseconds, struct writer *out)
{
	struct comparison_page page = { comparison, has_nanoseconds, 0, out };
	const struct compared_chain *root = comparison->chains.items;

	if (!root)
		return;
	/* Calls that are nearly equal can still hide large differences that cancel out. */
	page.least = MAX(difference_of(&page, root), value_of(&page, root, 0) / LEAST_SHARE) /
			     LEAST_SHARE +
		     1;
	writer_format(out, "\nWhere the %s went, from ",
		      !comparison->has_time ? "instructions"
		      : has_nanoseconds	    ? "time"
					    : "ticks");
	writer_text(out, names[0]);
	writer_string(out, " (<) to ");
	writer_text(out, names[1]);
	writer_string(out, " (>):\n");
	writer_style(out, STYLE_HEADING);
	writer_format(out, " %12s %12s %12s %8s %8s  function", "change", "<", ">", "calls <",
		      "calls >");
	writer_style(out, STYLE_PLAIN);
	writer_char(out, '\n');
	write_tree(&page, root, 0);
}
