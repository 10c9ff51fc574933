/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/export.h"

#define DEFAULT_MAX_CALLS 100000

static const struct export_format formats[] = {
	{ "trace-event", "A call timeline per thread, for Perfetto and speedscope",
	  .write = export_trace_event, .takes = TAKES_MAX_CALLS },
	{ "folded", "A line for each call stack, with its cost", .write = export_folded,
	  .takes = TAKES_WEIGHT },
	{ "flamegraph", "One self-contained SVG picture", .write = export_flamegraph,
	  .takes = TAKES_WEIGHT },
	{ "callgrind", "For KCachegrind and callgrind_annotate", .write = export_callgrind },
	{ "lcov", "Line, function and branch coverage, for genhtml", .write = export_lcov,
	  .takes = TAKES_BINARY },
	{ "autofdo", "Counts for create_gcov --profiler=text", .write = export_autofdo,
	  .takes = TAKES_BINARY },
	{ "llvm", "Counts for llvm-profgen --unsymbolized-profile", .write = export_llvm,
	  .takes = TAKES_BINARY },
	{ "bolt", "Counts for perf2bolt --pa", .write = export_bolt, .takes = TAKES_BINARY },
	{ "perf", "A perf.data file of samples with branch stacks", .write = export_perf,
	  .takes = TAKES_BINARY, .is_binary = true },
	{ "snapshot", "A self-contained capture directory, which trc_pkt_lister reads too",
	  .run = export_snapshot },
};

enum { OPTION_TO = 0x100, OPTION_BINARY, OPTION_WEIGHT, OPTION_MAX_CALLS };

static const struct argp_option option_table[] = {
	{ "to", OPTION_TO, "FORMAT", 0, "One of the formats below", 0 },
	{ "output", 'o', "FILE", 0, "Where to write (default: standard output)", 0 },
	{ "binary", OPTION_BINARY, "FILE", 0,
	  "Coverage and compiler profiles: the program or library (default: the traced program)",
	  0 },
	{ "weight", OPTION_WEIGHT, "COST", 0,
	  "folded and flamegraph: instructions (the default), cycles or time", 0 },
	{ "max-calls", OPTION_MAX_CALLS, "N", 0,
	  "trace-event: keep the N longest calls (default: 100000; 0 keeps all)", 0 },
	{ 0 },
};

struct export_arguments {
	struct export_options options;
	unsigned int given; /* of the options that only some formats take */
};

static const struct export_format *find_format(const struct argp_state *state, const char *name)
{
	const char *names[COUNT_OF(formats) + 1] = { 0 };

	for (size_t i = 0; i < COUNT_OF(formats); i++)
		names[i] = formats[i].name;
	return &formats[option_choice(state, "--to", name, names)];
}

static void check_arguments(const struct argp_state *state,
			    const struct export_arguments *arguments)
{
	static const char *const names[] = { "--binary", "--weight", "--max-calls" };
	const struct export_format *format = arguments->options.format;

	if (!format)
		return argp_error(state, "choose a format with --to; --help lists them");
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (BIT(arguments->given & ~format->takes, i))
			argp_error(state, "%s does not apply to --to=%s", names[i], format->name);
	if (format->is_binary && strcmp(arguments->options.output, "-") == 0 &&
	    isatty(STDOUT_FILENO))
		argp_error(state, "--to=%s is not text; name a file with -o", format->name);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	static const char *const weights[] = { "instructions", "cycles", "time", NULL };
	struct export_arguments *arguments = state->input;
	struct export_options *options = &arguments->options;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->reading;
		return 0;
	case OPTION_TO:
		options->format = find_format(state, text);
		return 0;
	case 'o':
		options->output = text;
		return 0;
	case OPTION_BINARY:
		options->binary = options->reading.capture.spare_image = text;
		arguments->given |= TAKES_BINARY;
		return 0;
	case OPTION_WEIGHT:
		options->weight = option_choice(state, "--weight", text, weights);
		arguments->given |= TAKES_WEIGHT;
		return 0;
	case OPTION_MAX_CALLS:
		options->max_calls = option_number(state, "--max-calls", text);
		arguments->given |= TAKES_MAX_CALLS;
		return 0;
	case ARGP_KEY_END:
		check_arguments(state, arguments);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static char *list_formats(int key, const char *text, UNUSED void *input)
{
	cleanup_writer struct writer help = { 0 };

	if (key != ARGP_KEY_HELP_POST_DOC || writer_init_memory(&help, NULL) < 0)
		return (char *)text;
	writer_string(&help, "Formats:\n");
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		writer_format(&help, "  %-12s %s\n", formats[i].name, formats[i].summary);
	writer_format(&help, "\n%s", text);
	return writer_copy(&help);
}

int command_export(int argc, char **argv)
{
	static const struct argp_child children[] = { { .argp = &reading_argp }, { 0 } };
	static const struct argp argp = {
		.options = option_table,
		.parser = parse_option,
		.args_doc = "[CAPTURE...]",
		.doc = "Write captures in another tool's format. Several captures merge by build "
		       "ID.\v"
		       "Examples:\n"
		       "  cstrace export --to=flamegraph -o flame.svg\n"
		       "  cstrace export --to=trace-event -o timeline.json perf.data\n"
		       "  cstrace export --to=callgrind -o callgrind.out run1 run2\n"
		       "  cstrace export --to=lcov -o coverage.info tests/*.out\n"
		       "  cstrace export --to=llvm --binary libparse.so -o counts.txt",
		.children = children,
		.help_filter = list_formats,
	};
	struct export_arguments arguments = { .options = { .reading.takes_many_captures = true,
							   .output = "-",
							   .max_calls = DEFAULT_MAX_CALLS } };
	struct export_options *options = &arguments.options;
	int status = STATUS_USAGE;

	if (argp_parse(&argp, argc, argv, 0, NULL, &arguments) == 0 && options->format)
		status = options->format->run ? options->format->run(options) : export_run(options);
	reading_options_release(&options->reading);
	return status;
}
