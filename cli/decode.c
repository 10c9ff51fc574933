/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/decode.h"

#include <sys/stat.h>

#include "cli/option-checks.h"
#include "decoder/output/listing/packets.h"
#include "decoder/output/listing/printer.h"

enum { OPTION_FORMAT = 0x100, OPTION_SOURCE_DIR, OPTION_LAST, OPTION_FULL_STACK, OPTION_FUNCTION };

enum { FORMAT_LISTING, FORMAT_RANGES, FORMAT_BRANCHES, FORMAT_CALLS, FORMAT_PACKETS, FORMAT_JSONL };

static const char *const format_names[] = { "listing", "ranges", "branches", "calls",
					    "packets", "jsonl",	 NULL };

static const struct argp_option option_table[] = {
	{ "format", OPTION_FORMAT, "FORMAT", 0,
	  "listing (the default), ranges, branches, calls, packets or jsonl", 0 },
	{ "source", 'S', NULL, 0, "Show source lines, with inlined frames", 0 },
	{ "source-dir", OPTION_SOURCE_DIR, "DIR", 0,
	  "Look for the source files in DIR first; implies --source", 0 },
	{ "last", OPTION_LAST, "N", 0,
	  "Only each CPU's last N instructions, and then its call stack", 0 },
	{ "full-stack", OPTION_FULL_STACK, NULL, 0,
	  "With --last, read the whole capture to find the outermost callers", 0 },
	{ "function", OPTION_FUNCTION, "NAME", 0, "Only this function", 0 },
	{ 0 },
};

static void check_options(const struct argp_state *state, const struct decode_options *options)
{
	const struct reading_options *reading = &options->reading;
	struct stat status;

	if (options->wants_full_stack && !options->last)
		argp_error(state, "--full-stack needs --last");
	if (options->reading.function && !*options->reading.function)
		argp_error(state, "--function needs a name");
	if (options->source_dir && (stat(options->source_dir, &status) || !S_ISDIR(status.st_mode)))
		argp_error(state, "--source-dir: '%s' is not a directory", options->source_dir);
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
		option_set_once(state, "--source-dir", &options->source_dir, text);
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
	case OPTION_FUNCTION:
		option_set_once(state, "--function", &options->reading.function, text);
		return 0;
	case ARGP_KEY_END:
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
	       "  cstrace decode --source --last 100       what led up to a crash\n"
	       "  cstrace decode --function parse_header\n"
	       "  cstrace decode --format=calls perf.data\n"
	       "  cstrace decode --format=packets --protocol=etm3 swo.bin",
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
	cst_packet_reader_totals(reader, &reading->totals);
	if (result == 0)
		result = cst_packet_reader_explain_empty(reader, error);
	cst_packet_reader_free(reader);
	return result;
}

static int decode_recent_calls(struct reading *reading, void *context, struct cst_error **error)
{
	const struct decode_options *options = context;
	struct excerpt excerpt = { 0 };
	int result =
		decode_prepare(reading, &excerpt, options->last, options->wants_full_stack, error);

	excerpt_release(&excerpt);
	if (result == 0 && decode_is_partial(reading))
		writer_string(&reading->terminal->out, "# " PARTIAL_STACK_NOTE "\n");
	return result < 0 ? -1 : decode_calls(reading, context, error);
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
		[FORMAT_CALLS] = { decode_recent_calls, NULL },
		[FORMAT_PACKETS] = { decode_packets, NULL },
		[FORMAT_JSONL] = { decode_flow, &jsonl_format },
	};
	struct decode_options options = { 0 };

	if (argp_parse(&decode_argp, argc, argv, 0, NULL, &options) != 0)
		return STATUS_USAGE;
	options.text_format = formats[options.format].text_format;
	options.reading.needs_no_decoder = options.format == FORMAT_PACKETS;
	return reading_run(&options.reading, formats[options.format].job, &options);
}
