/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/report.h"

#include <cstrace/source.h>

#include "cli/dwt.h"
#include "cli/functions.h"
#include "cli/option-checks.h"
#include "cli/stacks.h"
#include "decoder/analysis/line-profile.h"
#include "decoder/analysis/neighbours.h"

enum {
	OPTION_BY = 0x100,
	OPTION_SORT,
	OPTION_TOP,
	OPTION_JSON,
	OPTION_DURATIONS,
	OPTION_CALLERS,
	OPTION_CALLEES,
	OPTION_DWT,
};

static const struct argp_option option_table[] = {
	{ "by", OPTION_BY, "WHAT", 0, "function (the default), image, thread or line", 0 },
	{ "sort", OPTION_SORT, "COLUMN", 0,
	  "self (the default), total, calls, cycles, time or name", 0 },
	{ "top", OPTION_TOP, "N", 0, "Only the first N rows", 0 },
	{ "durations", OPTION_DURATIONS, NULL, 0,
	  "How long the calls of --function took, and the worst of them", 0 },
	{ "callers", OPTION_CALLERS, "NAME", 0, "Who called this function, and at what cost", 0 },
	{ "callees", OPTION_CALLEES, "NAME", 0, "Whom it called", 0 },
	{ "dwt", OPTION_DWT, NULL, 0,
	  "A Cortex-M's PC samples and interrupts (the default if there are no instructions)", 0 },
	{ "json", OPTION_JSON, NULL, 0, "Write JSON", 0 },
	{ 0 },
};

static void check_arguments(const struct argp_state *state, struct report_arguments *arguments)
{
	const struct reading_options *reading = &arguments->reading;
	struct report_options *report = &arguments->report;

	if (arguments->has_by + arguments->wants_durations + !!arguments->neighbours > 1)
		argp_error(state, "choose one of --by, --durations, --callers and --callees");
	if (arguments->wants_durations && (!reading->function || reading->calls[0]))
		argp_error(state, "--durations needs --function, and no --call");
	if (arguments->wants_durations && arguments->has_sort && report->sort != SORT_TIME &&
	    report->sort != SORT_TOTAL)
		argp_error(
			state,
			"--durations ranks by --sort=time, or by instructions with --sort=total");
	if (reading->function && !reading->calls[0] && report->by != BY_FUNCTION &&
	    report->by != BY_LINE)
		argp_error(state, "--function needs --call N, --call last or --call slowest here");
	if (arguments->neighbours && !arguments->has_sort)
		report->sort = SORT_TOTAL;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	static const char *const groups[] = { "function", "image", "thread", "line", NULL };
	static const char *const sorts[] = { "self", "total", "calls", "cycles",
					     "time", "name",  NULL };
	struct report_arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->reading;
		return 0;
	case OPTION_BY:
		arguments->report.by = option_choice(state, "--by", text, groups);
		arguments->has_by = true;
		return 0;
	case OPTION_SORT:
		arguments->report.sort = option_choice(state, "--sort", text, sorts);
		arguments->has_sort = true;
		return 0;
	case OPTION_TOP:
		arguments->report.top = option_number(state, "--top", text);
		arguments->has_top = true;
		return 0;
	case OPTION_JSON:
		arguments->report.is_json = true;
		return 0;
	case OPTION_DWT:
		arguments->wants_dwt = true;
		return 0;
	case OPTION_DURATIONS:
		arguments->wants_durations = true;
		return 0;
	case OPTION_CALLERS:
	case OPTION_CALLEES:
		option_set_once(state, "--callers or --callees", &arguments->neighbours, text);
		arguments->report.by = key == OPTION_CALLERS ? BY_CALLER : BY_CALLEE;
		return 0;
	case ARGP_KEY_END:
		check_arguments(state, arguments);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp report_argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "[CAPTURE]",
	.doc = "Print an exact profile: calls, and the instructions, cycles and time spent in each "
	       "function itself (self) and with all that it called (total).\v"
	       "Examples:\n"
	       "  cstrace report --top 20\n"
	       "  cstrace report --by=line --sort=total perf.data\n"
	       "  cstrace report --function handle --durations\n"
	       "  cstrace report --callers malloc\n"
	       "  cstrace report --by=thread --json",
	.children = (const struct argp_child[]){ { .argp = &reading_argp }, { 0 } },
};

struct report_state {
	struct tallies tallies;
	struct line_table table;
	struct line_profile lines;
	struct neighbours neighbours;
	struct cst_function_set *centre; /* whose callers or callees those are */
	struct caveats caveats;
	struct cst_stacks *stacks;
	struct report report;
};

static struct cst_stacks *new_stacks(struct report_state *state, const struct reading *reading,
				     const struct report_arguments *arguments,
				     struct cst_error **error)
{
	if (arguments->neighbours)
		return (state->centre = find_functions(reading, arguments->neighbours, error))
			       ? stacks_new(NULL, neighbours_listen, &state->neighbours,
					    CST_BLOCKS_NONE, error)
			       : NULL;
	if (arguments->report.by == BY_LINE)
		return (state->table.source = cst_lines_new(error))
			       ? stacks_new(NULL, line_profile_listen, &state->lines,
					    CST_BLOCKS_ALL, error)
			       : NULL;
	return stacks_new(NULL, tallies_listen, &state->tallies, CST_BLOCKS_NONE, error);
}

static int read_profile(struct report_state *state, struct reading *reading,
			const struct report_arguments *arguments, struct cst_error **error)
{
	enum report_by by = arguments->report.by;

	state->stacks = new_stacks(state, reading, arguments, error);
	if (!state->stacks)
		return -1;
	state->lines =
		(struct line_profile){ state->stacks, &state->table, .tallies = &state->tallies };
	state->neighbours = (struct neighbours){ state->stacks, state->centre, by == BY_CALLER,
						 .tallies = &state->tallies };
	state->report = (struct report){ &arguments->report,
					 { state->stacks, &state->caveats },
					 .only = reading->call ? NULL : reading->functions };
	state->tallies.by_image = by == BY_IMAGE ? state->stacks : NULL;
	return read_stacks(reading, state->stacks, &state->caveats, error);
}

static int write_profile(struct report_state *state, struct reading *reading,
			 const struct report_arguments *arguments, struct cst_error **error)
{
	enum report_sort sort = arguments->report.sort;
	struct cst_totals totals;

	cst_decoder_totals(reading->decoder, CST_ALL_SOURCES, &totals);
	if (!state->caveats.instructions && totals.messages)
		return report_dwt(reading, (void *)arguments, error);
	if (!state->caveats.instructions)
		return check_instructions(reading, &state->caveats, error);
	if ((sort == SORT_CYCLES || sort == SORT_TIME) &&
	    stacks_check_cost(state->stacks, sort == SORT_TIME ? COST_TIME : COST_CYCLES, error) <
		    0)
		return -1;
	if (arguments->neighbours && !state->neighbours.has_run)
		return function_never_ran(arguments->neighbours, "this trace", error);
	if (arguments->report.by == BY_LINE && !state->table.has_files)
		say_no_lines(state->table.source);
	if (report_collect(&state->report, &state->tallies, &state->table, error) < 0)
		return -1;
	if (state->report.only && !state->report.rows.count)
		return function_never_ran(arguments->reading.function, "this trace", error);
	report_write(&state->report, &reading->terminal->out);
	return 0;
}

static int run_report(struct reading *reading, void *arguments, struct cst_error **error)
{
	struct report_state state = { 0 };
	int result = read_profile(&state, reading, arguments, error)
			     ?: write_profile(&state, reading, arguments, error);

	report_release(&state.report);
	neighbours_release(&state.neighbours);
	cst_function_set_free(state.centre);
	line_profile_release(&state.lines);
	line_table_release(&state.table);
	tallies_release(&state.tallies);
	cst_stacks_free(state.stacks);
	return result;
}

int command_report(int argc, char **argv)
{
	struct report_arguments arguments = { .reading.takes_function_alone = true };

	if (argp_parse(&report_argp, argc, argv, 0, NULL, &arguments) != 0)
		return STATUS_USAGE;
	arguments.wants_dwt |= dwt_is_asked_for(&arguments.reading) && !arguments.reading.function;
	if (arguments.wants_dwt)
		return reading_run(&arguments.reading, report_dwt, &arguments);
	return reading_run(&arguments.reading,
			   arguments.wants_durations ? report_durations : run_report, &arguments);
}
