/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/decode.h"
#include "decoder/analysis/call-stacks.h"
#include "decoder/output/text/printer.h"

/* A source's call stack at its last instruction. The thread may go on elsewhere. */
struct last_stack {
	uint64_t fed; /* records */
	ARRAY(struct printed_frame) frames;
};

struct flow {
	struct excerpt excerpt;
	struct source_lines *lines;
	struct printer *printer;
	struct call_stacks *stacks; /* only for --last */
	ARRAY(struct last_stack) last_stacks; /* by source */
};

static void release_flow(struct flow *flow)
{
	array_for_each(stack, &flow->last_stacks)
		array_free(&stack->frames);
	array_free(&flow->last_stacks);
	call_stacks_free(flow->stacks);
	printer_free(flow->printer);
	source_lines_free(flow->lines);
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

	flow->printer = printer_new(&printing, error);
	return flow->printer ? 0 : -1;
}

static int start_stacks(struct flow *flow, const struct reading *reading, struct cst_error **error)
{
	if (!array_extend_to(&flow->last_stacks, flow->excerpt.sources.count))
		return error_no_memory(error);
	flow->stacks = call_stacks_new(&(struct call_stacks_options){ 0 }, error);
	if (!flow->stacks)
		return -1;
	call_stacks_start_capture(flow->stacks, reading->capture, reading->decoder);
	return 0;
}

static int keep_stack(struct flow *flow, size_t source, struct cst_error **error)
{
	struct last_stack *stack = &flow->last_stacks.items[source];
	struct call_frame frame;

	while (call_stacks_frame(flow->stacks, source, stack->frames.count, &frame)) {
		struct printed_frame printed = { frame.image, frame.offset, frame.function->name };

		if (!frame.image) {
			printed.image = frame.function->image;
			printed.offset = frame.function->offset;
		}
		if (!array_append(&stack->frames, printed))
			return error_no_memory(error);
	}
	return 0;
}

static int follow_stacks(struct flow *flow, const struct cst_record *records, size_t count,
			 struct cst_error **error)
{
	struct last_stack *stack = &flow->last_stacks.items[records->source];
	uint64_t left = flow->excerpt.sources.items[records->source].end - stack->fed;
	size_t before = left <= count ? left : 0;

	stack->fed += count;
	if (before && (call_stacks_feed(flow->stacks, records, before, error) < 0 ||
		       keep_stack(flow, records->source, error) < 0))
		return -1;
	return before < count
		       ? call_stacks_feed(flow->stacks, records + before, count - before, error)
		       : 0;
}

static int take_batch(void *context, const struct cst_record *records, size_t count,
		      struct cst_error **error)
{
	struct flow *flow = context;

	excerpt_print(&flow->excerpt, flow->printer, records, count);
	return flow->stacks ? follow_stacks(flow, records, count, error) : 0;
}

static int finish(const struct flow *flow, struct reading *reading, struct cst_error **error)
{
	const char *missing = printer_missing_source(flow->printer);

	printer_finish(flow->printer);
	for (size_t i = 0; i < flow->last_stacks.count; i++) {
		const struct last_stack *stack = &flow->last_stacks.items[i];

		if (stack->frames.count)
			printer_stack(flow->printer, i, stack->frames.items, stack->frames.count,
				      reading->tail_bytes[i] != 0);
	}
	if (terminal_close(reading->terminal, error) < 0 ||
	    (flow->excerpt.filter.name && function_filter_check(&flow->excerpt.filter, error) < 0))
		return -1;
	if (flow->lines && !source_lines_were_found(flow->lines))
		say("warning: this code has no source lines; build it with -g, or supply its "
		    "debug file with --image-dir");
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

	flow.excerpt.filter.name = options->function;
	if (options->wants_source && !(flow.lines = source_lines_new(error)))
		return -1;
	if (decode_prepare(reading, &flow.excerpt, options->last, options->wants_full_stack,
			   error) < 0 ||
	    start_printer(&flow, reading, options, error) < 0 ||
	    (options->last && start_stacks(&flow, reading, error) < 0) ||
	    reading_pump(reading, take_batch, &flow, error) < 0)
		return -1;
	return finish(&flow, reading, error);
}
