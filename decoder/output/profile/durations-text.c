/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/profile/durations-text.h"

#include <inttypes.h>

#include "decoder/output/json.h"

enum { BAR_WIDTH = 40, BUCKETS = 60 };

static const struct {
	const char *name;
	unsigned int thousandths;
} percentiles[] = {
	{ "min", 0 },	{ "p50", 500 },	  { "p90", 900 },
	{ "p99", 990 }, { "p99.9", 999 }, { "max", 1000 },
};

/* Buckets start at 0, and then at 1, 2 and 5 times each power of ten. */
struct histogram {
	uint64_t calls[BUCKETS], most;
	unsigned int first, last;
};

struct cell {
	char text[2 * DIGITS_ROOM];
};

static const struct ranking *ranking_of(const struct durations_page *page)
{
	return page->is_by_time ? &page->durations->by_time : &page->durations->by_instructions;
}

static uint64_t bucket_start(unsigned int bucket)
{
	uint64_t start = bucket ? "\1\2\5"[(bucket - 1) % 3] : 0;

	for (unsigned int i = 0; bucket && i < (bucket - 1) / 3; i++)
		start = start > UINT64_MAX / 10 ? UINT64_MAX : 10 * start;
	return start;
}

static struct histogram histogram_of(const struct ranking *ranking)
{
	struct histogram histogram = { 0 };

	array_for_each(entry, &ranking->values) {
		while (histogram.last + 1 < BUCKETS &&
		       bucket_start(histogram.last + 1) <= entry->value)
			histogram.last++;
		if (entry == ranking->values.items)
			histogram.first = histogram.last;
		histogram.calls[histogram.last] += entry->calls;
		histogram.most = MAX(histogram.most, histogram.calls[histogram.last]);
	}
	return histogram;
}

static bool has_nanoseconds(const struct durations_page *page)
{
	return !page->source.caveats->has_ticks;
}

static struct cell cell_of(const struct durations_page *page, uint64_t value, bool is_time)
{
	struct cell cell;

	*put_duration(cell.text, value, is_time && has_nanoseconds(page)) = '\0';
	return cell;
}

static void write_title(const struct durations_page *page, struct writer *out)
{
	const struct durations *durations = page->durations;
	const char *caveat = caveats_describe(page->source.caveats);

	writer_format(out, "# %" PRIu64 " call%s of ", durations->calls,
		      durations->calls == 1 ? "" : "s");
	writer_text(out, page->pattern);
	writer_format(out, ", by %s\n",
		      !page->is_by_time	      ? "instructions"
		      : has_nanoseconds(page) ? "time"
					      : "ticks");
	if (durations->unfinished)
		writer_format(out,
			      "# %" PRIu64
			      " did not return within the trace, and count as far as they got\n",
			      durations->unfinished);
	if (caveat)
		writer_format(out, "# %s\n", caveat);
}

static void write_percentiles(const struct durations_page *page, struct writer *out)
{
	const struct ranking *ranking = ranking_of(page);
	uint64_t calls = page->durations->calls;

	writer_char(out, '\n');
	writer_style(out, STYLE_HEADING);
	for (size_t i = 0; i < COUNT_OF(percentiles); i++)
		writer_format(out, " %10s", percentiles[i].name);
	writer_format(out, " %10s", "mean");
	writer_style(out, STYLE_PLAIN);
	writer_char(out, '\n');
	for (size_t i = 0; i < COUNT_OF(percentiles); i++)
		writer_format(
			out, " %10s",
			cell_of(page,
				ranking_percentile(ranking, calls, percentiles[i].thousandths),
				page->is_by_time)
				.text);
	writer_format(
		out, " %10s\n",
		cell_of(page, (uint64_t)(ranking->sum / (double)calls + 0.5), page->is_by_time)
			.text);
}

/* The outliers are what matters, so a single call still gets a mark. */
static void write_histogram(const struct durations_page *page, struct writer *out)
{
	struct histogram histogram = histogram_of(ranking_of(page));

	writer_heading(out, "       from      below      calls");
	for (unsigned int i = histogram.first; i <= histogram.last; i++) {
		uint64_t calls = histogram.calls[i];

		writer_format(out, " %10s %10s %10" PRIu64 "%s",
			      cell_of(page, bucket_start(i), page->is_by_time).text,
			      cell_of(page, bucket_start(i + 1), page->is_by_time).text, calls,
			      calls ? "  " : "");
		for (uint64_t marks = (calls * BAR_WIDTH + histogram.most - 1) / histogram.most;
		     marks; marks--)
			writer_char(out, '#');
		writer_char(out, '\n');
	}
}

static void write_call(const struct durations_page *page, const struct cst_call *call,
		       bool needs_name, struct writer *out)
{
	bool has_time = cst_stacks_have_time(page->source.stacks);
	cleanup_free char *thread = thread_label(call->thread);
	cleanup_free char *name = cst_function_label(call->function, CST_NAME_SHORT);
	struct cell start;

	*put_time(start.text, has_time ? call->start : call->instructions_before,
		  has_time && has_nanoseconds(page)) = '\0';
	writer_format(out, " %10" PRIu64, call->number);
	if (has_time)
		writer_format(out, " %10s", cell_of(page, call->duration, true).text);
	writer_format(out, " %13" PRIu64 " %19s  ", call->cost.instructions, start.text);
	writer_new_text(out, thread);
	if (needs_name) {
		writer_string(out, "  ");
		writer_new_text(out, name);
	}
	writer_string(out, call->has_returned ? "\n" : "  (return not seen)\n");
}

void durations_write_text(const struct durations_page *page, struct writer *out)
{
	const struct ranking *ranking = ranking_of(page);
	bool needs_names = strpbrk(page->pattern, "*?[");

	write_title(page, out);
	write_percentiles(page, out);
	write_histogram(page, out);
	if (!cst_stacks_have_time(page->source.stacks))
		writer_heading(out, "       call  instructions instructions-before  thread");
	else if (has_nanoseconds(page))
		writer_heading(out,
			       "       call       time  instructions               start  thread");
	else
		writer_heading(out,
			       "       call      ticks  instructions               start  thread");
	array_for_each(call, &ranking->worst)
		write_call(page, call, needs_names, out);
}

static void write_json_call(const struct durations_page *page, const struct cst_call *call,
			    struct json *json)
{
	cleanup_free char *name = cst_function_label(call->function, CST_NAME_FULL);

	json_object(json, NULL);
	json_number(json, "call", call->number);
	json_text(json, "function", name);
	json_signed(json, "pid", call->thread->pid);
	json_signed(json, "tid", call->thread->tid);
	json_text(json, "thread", call->thread->name);
	if (cst_stacks_have_time(page->source.stacks)) {
		json_number(json, "start", call->start);
		json_number(json, "duration", call->duration);
	}
	json_number(json, "instructions", call->cost.instructions);
	json_number(json, "instructions_before", call->instructions_before);
	if (cst_stacks_have_cycles(page->source.stacks))
		json_number(json, "cycles", call->cost.cycles);
	json_bool(json, "returned", call->has_returned);
	json_end(json);
}

static void write_json_histogram(const struct ranking *ranking, struct json *json)
{
	struct histogram histogram = histogram_of(ranking);

	json_array(json, "histogram");
	json_lines(json, 0);
	for (unsigned int i = histogram.first; i <= histogram.last; i++) {
		json_object(json, NULL);
		json_number(json, "from", bucket_start(i));
		json_number(json, "below", bucket_start(i + 1));
		json_number(json, "calls", histogram.calls[i]);
		json_end(json);
	}
	json_end(json);
}

void durations_write_json(const struct durations_page *page, struct writer *out)
{
	const struct caveats *caveats = page->source.caveats;
	const struct ranking *ranking = ranking_of(page);
	uint64_t calls = page->durations->calls;
	struct json json = { .out = out };

	json_object(&json, NULL);
	json_text(&json, "function", page->pattern);
	json_number(&json, "calls", calls);
	json_number(&json, "unfinished", page->durations->unfinished);
	json_bool(&json, "exact", !caveats_describe(caveats));
	json_text(&json, "note", caveats_describe(caveats));
	json_text(&json, "unit",
		  cost_unit(page->is_by_time ? COST_TIME : COST_INSTRUCTIONS, caveats));
	if (cst_stacks_have_time(page->source.stacks))
		json_text(&json, "time_unit", cost_unit(COST_TIME, caveats));
	json_number(&json, "mean", (uint64_t)(ranking->sum / (double)calls + 0.5));
	json_object(&json, "percentiles");
	for (size_t i = 0; i < COUNT_OF(percentiles); i++)
		json_number(&json, percentiles[i].name,
			    ranking_percentile(ranking, calls, percentiles[i].thousandths));
	json_end(&json);
	write_json_histogram(ranking, &json);
	json_array(&json, "slowest");
	json_lines(&json, 0);
	array_for_each(call, &ranking->worst)
		write_json_call(page, call, &json);
	json_end(&json);
	json_end(&json);
}
