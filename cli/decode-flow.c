/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/decode.h"
#include "decoder/output/listing/last-stacks.h"

struct flow {
	struct excerpt excerpt;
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
}

static int start_printer(struct flow *flow, struct reading *reading,
			 const struct decode_options *options, struct cst_error **error)
{
	const struct printer_options printing = {
		.format = options->text_format,
		.out = &reading->terminal->out,
		.capture = reading->capture,
		.decoder = reading->decoder,
		.lines = flow->lines,
		.source_dir = options->source_dir,
	};

	if (printing.format == &listing_format)
		say_if_no_disassembler();
	flow->printer = printer_new(&printing, error);
	return flow->printer ? 0 : -1;
}

static int take_batch(void *context, const struct cst_record *records, size_t count,
		      struct cst_error **error)
{
	struct flow *flow = context;

	excerpt_print(&flow->excerpt, flow->printer, records, count);
	return flow->last.stacks ? last_stacks_feed(&flow->last, records, count, error) : 0;
}

static int finish(const struct flow *flow, struct reading *reading, struct cst_error **error)
{
	const char *missing = printer_missing_source(flow->printer);

	printer_finish(flow->printer);
	for (size_t i = 0; i < flow->last.sources.count; i++) {
		const struct last_stack *stack = &flow->last.sources.items[i];

		if (stack->frames.count)
			printer_stack(flow->printer, i, stack->frames.items, stack->frames.count,
				      stack->may_have_moved ? decode_is_partial(reading)
							    : reading->tail_bytes[i] != 0);
	}
	if (terminal_close(reading->terminal, error) < 0)
		return -1;
	if (flow->excerpt.filter.functions && !flow->excerpt.filter.has_matched)
		return function_never_ran(reading, "this trace", error);
	if (flow->lines && !cst_lines_were_found(flow->lines))
		say_no_lines(flow->lines);
	else if (missing)
		say("warning: cannot read %s or any other source file; name their folder with "
		    "--source-dir",
		    missing);
	return 0;
}

int decode_flow(struct reading *reading, void *context, struct cst_error **error)
{
	const struct decode_options *options = context;
	__attribute__((cleanup(release_flow))) struct flow flow = { 0 };

	flow.excerpt.filter.functions = reading->functions;
	if (options->wants_source && !(flow.lines = cst_lines_new(error)))
		return -1;
	if (decode_prepare(reading, &flow.excerpt, options->last, options->wants_full_stack,
			   error) < 0 ||
	    start_printer(&flow, reading, options, error) < 0 ||
	    (options->last &&
	     last_stacks_start(&flow.last, &flow.excerpt, reading->decoder, error) < 0) ||
	    reading_pump(reading, take_batch, &flow, error) < 0)
		return -1;
	return finish(&flow, reading, error);
}
