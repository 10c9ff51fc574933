/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/decode.h"
#include "cli/functions.h"
#include "decoder/analysis/fatal-exception.h"
#include "decoder/output/listing/last-stacks.h"

struct flow {
	struct excerpt excerpt;
	tail_sizes tails;
	struct fatal_exception fatal;
	struct cst_lines *lines;
	struct printer *printer;
	struct last_stacks last;
};

static void release_flow(struct flow *flow)
{
	last_stacks_release(&flow->last);
	printer_free(flow->printer);
	cst_lines_free(flow->lines);
	excerpt_release(&flow->excerpt);
	array_free(&flow->tails);
	fatal_exception_release(&flow->fatal);
}

struct printer *decode_new_printer(const struct reading *reading,
				   const struct decode_options *options, struct cst_lines *lines,
				   struct cst_error **error)
{
	const struct printer_options printing = {
		.format = options->text_format,
		.out = &reading->terminal->out,
		.capture = reading->capture,
		.decoder = reading->decoder,
		.lines = lines,
		.source_dir = options->source_dir,
	};

	if (printing.format == &listing_format)
		say_if_no_disassembler();
	return printer_new(&printing, error);
}

static struct cst_decoder *new_decoder(const void *reading, struct cst_error **error)
{
	return reading_new_decoder(reading, error);
}

static int take_batch(void *context, const struct cst_record *records, size_t count,
		      struct cst_error **error)
{
	struct flow *flow = context;
	const struct cst_record *fatal;

	/* A streamed capture gains sources while it is read. */
	if (!array_extend_to(&flow->excerpt.sources, records->source + 1U))
		return error_no_memory(error);
	if (fatal_exception_find(&flow->fatal, records, count, &fatal, error) < 0)
		return -1;
	printer_mark_fatal(flow->printer, fatal, flow->fatal.crash.name ?: "");
	excerpt_print(&flow->excerpt, flow->printer, records, count);
	return flow->last.stacks ? last_stacks_feed(&flow->last, records, count, error) : 0;
}

static void print_stack(const struct flow *flow, size_t source)
{
	const struct last_stack *last = &flow->last.sources.items[source];
	struct printed_stack stack = { last->thread, last->frames.items,
				       .count = last->frames.count };

	if (!stack.count)
		return;
	/* A thread that has an ID may have made calls on any CPU. */
	stack.is_partial = stack.thread->tid > 0 ? tail_is_partial(&flow->tails)
						 : flow->tails.items[source] != 0;
	if (flow->fatal.was_found && flow->fatal.source == source &&
	    flow->fatal.tid == stack.thread->tid)
		stack.signal = flow->fatal.crash.name ?: "";
	printer_stack(flow->printer, source, &stack);
}

static int finish(const struct flow *flow, struct reading *reading, struct cst_error **error)
{
	const char *missing = printer_missing_source(flow->printer);

	printer_finish(flow->printer);
	for (size_t i = 0; i < flow->last.sources.count; i++)
		print_stack(flow, i);
	if (terminal_close(reading->terminal, error) < 0)
		return -1;
	if (flow->excerpt.filter.functions && !flow->excerpt.filter.has_matched)
		return function_never_ran(reading->options->function, "this trace", error);
	say_if_no_source(flow->lines, missing);
	return 0;
}

int decode_flow(struct reading *reading, void *context, struct cst_error **error)
{
	const struct decode_options *options = context;
	__attribute__((cleanup(release_flow))) struct flow flow = { 0 };

	flow.excerpt.filter.functions = reading->call ? NULL : reading->functions;
	if (reading_reaches_end(reading))
		fatal_exception_init(&flow.fatal, reading->capture, new_decoder, reading);
	if (options->wants_source && !(flow.lines = cst_lines_new(error)))
		return -1;
	if (!options->last) {
		if (excerpt_start(&flow.excerpt, reading->capture, reading->decoder, error) < 0)
			return -1;
	} else if (tail_find(&reading->passes, reading->capture, &flow.excerpt, options->last,
			     options->wants_full_stack || reading->call, &flow.tails, error) < 0 ||
		   last_stacks_start(&flow.last, &flow.excerpt, reading->decoder, error) < 0) {
		return -1;
	}
	flow.printer = decode_new_printer(reading, options, flow.lines, error);
	if (!flow.printer || reading_pump(reading, take_batch, &flow, error) < 0)
		return -1;
	return finish(&flow, reading, error);
}
