/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/decode.h"

#include "cli/option-checks.h"
#include "common/util/text.h"
#include "decoder/output/listing/packets.h"
#include "decoder/output/listing/printer.h"

enum {
	OPTION_FORMAT = 0x100,
	OPTION_SOURCE_DIR,
	OPTION_LAST,
	OPTION_FULL_STACK,
	OPTION_CRASH,
	OPTION_DEPTH,
	OPTION_MIN_TIME,
	OPTION_HIDE,
	OPTION_JSON,
	OPTION_FOLLOW,
};

enum {
	FORMAT_UNSET = -1,
	FORMAT_LISTING,
	FORMAT_RANGES,
	FORMAT_BRANCHES,
	FORMAT_CALLS,
	FORMAT_PACKETS,
	FORMAT_JSONL,
	FORMAT_TEXT,
};

static const char *const format_names[] = { "listing", "ranges", "branches", "calls",
					    "packets", "jsonl",	 "text",     NULL };

static const struct argp_option option_table[] = {
	{ "format", OPTION_FORMAT, "FORMAT", 0,
	  "listing (the default), ranges, branches, calls, packets, jsonl, or the text that an ITM "
	  "or STM printed",
	  0 },
	{ "source", 'S', NULL, 0, "Show source lines, with inlined frames", 0 },
	{ "source-dir", OPTION_SOURCE_DIR, "DIR", 0,
	  "Look for the source files in DIR first; implies --source", 0 },
	{ "last", OPTION_LAST, "N", 0,
	  "Only each CPU's last N instructions, and then its call stack", 0 },
	{ "full-stack", OPTION_FULL_STACK, NULL, 0,
	  "With --last, read the whole capture to find the outermost callers", 0 },
	{ "crash", OPTION_CRASH, NULL, 0,
	  "The way to the fatal signal or oops, and then every thread's stack", 0 },
	{ "follow", OPTION_FOLLOW, NULL, 0,
	  "Keep printing as a raw trace file grows, until interrupted", 0 },
	{ NULL, 0, NULL, 0, "With --format=calls:", 1 },
	{ "depth", OPTION_DEPTH, "N", 0, "Only N levels of calls", 0 },
	{ "min-time", OPTION_MIN_TIME, "TIME", 0, "Only calls that took this long, such as 50us",
	  0 },
	{ "hide", OPTION_HIDE, "GLOB", 0,
	  "Leave out these calls, with all that they called; repeatable", 0 },
	{ "json", OPTION_JSON, NULL, 0, "Write JSON", 0 },
	{ 0 },
};

/* Whether one pass from the start will do, so that output can begin before the input has ended. */
static bool reads_forwards(const struct decode_options *options)
{
	const struct reading_options *reading = &options->reading;

	return options->format != FORMAT_CALLS && !options->last && !options->wants_crash &&
	       !reading->function && !reading->capture.time_begin && !reading->capture.time_end;
}

static void check_options(const struct argp_state *state, const struct decode_options *options)
{
	const struct reading_options *reading = &options->reading;

	if (reading->capture.follows && !reads_forwards(options))
		argp_error(state, "--follow goes with none of --last, --crash, --function, --time "
				  "and --format=calls");
	if (options->format == FORMAT_TEXT &&
	    (options->wants_source || options->last || options->wants_crash || reading->function))
		argp_error(
			state,
			"--format=text goes with none of --source, --last, --crash and --function");
	if (options->wants_full_stack && !options->last)
		argp_error(state, "--full-stack needs --last");
	if (options->wants_crash && (reading->function || options->format == FORMAT_CALLS ||
				     options->format == FORMAT_PACKETS))
		argp_error(state,
			   "--crash goes with neither --function nor --format=calls or packets");
	if (options->format != FORMAT_CALLS && (options->tree.depth || options->tree.min_time ||
						options->hidden.count || options->tree.is_json))
		argp_error(state, "--depth, --min-time, --hide and --json go with --format=calls");
	if (options->format == FORMAT_CALLS && options->wants_source)
		argp_error(state, "--format=calls shows no source lines; try --format=branches");
	if (options->format == FORMAT_PACKETS &&
	    (options->wants_source || options->last || options->reading.function ||
	     reading->pids.count || reading->tids.count || reading->capture.time_begin ||
	     reading->capture.time_end))
		argp_error(state, "--format=packets does not follow the program, so only --cpu and "
				  "--trace-id can narrow it, and it has no --source");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct decode_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->reading;
		return 0;
	case OPTION_FORMAT:
		options->format = option_choice(state, "--format", text, format_names);
		return 0;
	case OPTION_SOURCE_DIR:
		option_set_directory(state, "--source-dir", &options->source_dir, text);
		__attribute__((fallthrough));
	case 'S':
		options->wants_source = true;
		return 0;
	case OPTION_LAST:
		options->last = option_number(state, "--last", text);
		if (!options->last)
			argp_error(state, "--last must be at least 1");
		return 0;
	case OPTION_FULL_STACK:
		options->wants_full_stack = true;
		return 0;
	case OPTION_FOLLOW:
		options->reading.capture.follows = true;
		return 0;
	case OPTION_CRASH:
		options->wants_crash = true;
		return 0;
	case OPTION_DEPTH:
		options->tree.depth =
			option_in_range(state, "--depth", text, 1, CST_MAX_STACK_DEPTH);
		return 0;
	case OPTION_MIN_TIME:
		options->has_min_time_in_ticks = text_to_number(text, &options->tree.min_time);
		if (!options->has_min_time_in_ticks)
			options->tree.min_time = option_duration(state, "--min-time", text);
		return 0;
	case OPTION_HIDE:
		option_need_memory(state, array_append(&options->hidden, text));
		return 0;
	case OPTION_JSON:
		options->tree.is_json = true;
		return 0;
	case ARGP_KEY_END:
		if (options->format == FORMAT_UNSET)
			options->format = options->wants_crash ? FORMAT_BRANCHES : FORMAT_LISTING;
		check_options(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp decode_argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "[CAPTURE]",
	.doc = "Print what ran, in order.\v"
	       "Examples:\n"
	       "  cstrace decode --crash\n"
	       "  cstrace decode --source --last 100\n"
	       "  cstrace decode --function parse_header\n"
	       "  cstrace decode --format=calls --function handle --call slowest\n"
	       "  cstrace decode --format=text --follow --protocol=itm swo.bin",
	.children = (const struct argp_child[]){ { .argp = &reading_argp }, { 0 } },
};

static int decode_packets(struct reading *reading, UNUSED void *context, struct cst_error **error)
{
	struct terminal *terminal = reading->terminal;
	struct packet_listing listing = { .writer = &terminal->out, .capture = reading->capture };
	struct cst_packet_reader *reader = cst_packet_reader_new(reading->capture, error);
	int result;

	if (!reader)
		return -1;
	do {
		result = packet_listing_write(&listing, reader, error);
		if (terminal_is_due(terminal))
			terminal_update(terminal, cst_packet_reader_progress(reader));
	} while (result > 0);
	reading->has_been_read = true;
	cst_packet_reader_totals(reader, &reading->totals);
	if (result == 0)
		result = cst_packet_reader_explain_empty(reader, error);
	cst_packet_reader_free(reader);
	return result;
}

int command_decode(int argc, char **argv)
{
	static const struct {
		reading_job *job;
		const struct text_format *text_format;
	} formats[] = {
		[FORMAT_LISTING] = { decode_flow, &listing_format },
		[FORMAT_RANGES] = { decode_flow, &ranges_format },
		[FORMAT_BRANCHES] = { decode_flow, &branches_format },
		[FORMAT_CALLS] = { decode_calls, NULL },
		[FORMAT_PACKETS] = { decode_packets, NULL },
		[FORMAT_JSONL] = { decode_flow, &jsonl_format },
		[FORMAT_TEXT] = { decode_text, NULL },
	};
	struct decode_options options = { .reading.takes_function_alone = true,
					  .reading.shows_messages = true,
					  .format = FORMAT_UNSET };
	int status;

	if (argp_parse(&decode_argp, argc, argv, 0, NULL, &options) != 0)
		return STATUS_USAGE;
	options.text_format = formats[options.format].text_format;
	options.reading.capture.is_streamed = reads_forwards(&options);
	options.reading.needs_no_decoder = options.format == FORMAT_PACKETS;
	status = reading_run(&options.reading,
			     options.wants_crash ? decode_crash : formats[options.format].job,
			     &options);
	array_free(&options.hidden);
	return status;
}
