/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/profile/report.h"

#include <cstrace/source.h>

#include "cli/stacks.h"
#include "decoder/analysis/line-profile.h"

enum { OPTION_BY = 0x100, OPTION_SORT, OPTION_TOP, OPTION_JSON };

static const struct argp_option option_table[] = {
	{ "by", OPTION_BY, "WHAT", 0, "function (the default), image, thread or line", 0 },
	{ "sort", OPTION_SORT, "COLUMN", 0,
	  "self (the default), total, calls, cycles, time or name", 0 },
	{ "top", OPTION_TOP, "N", 0, "Only the first N rows", 0 },
	{ "json", OPTION_JSON, NULL, 0, "Write JSON", 0 },
	{ 0 },
};

struct report_arguments {
	struct reading_options reading;
	struct report_options report;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	static const char *const sorts[] = { "self", "total", "calls", "cycles",
					     "time", "name",  NULL };
	struct report_arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->reading;
		return 0;
	case OPTION_BY:
		arguments->report.by = option_choice(state, "--by", text, report_by_names);
		return 0;
	case OPTION_SORT:
		arguments->report.sort = option_choice(state, "--sort", text, sorts);
		return 0;
	case OPTION_TOP:
		arguments->report.top = option_number(state, "--top", text);
		return 0;
	case OPTION_JSON:
		arguments->report.is_json = true;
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
	       "  cstrace report --by=thread --json",
	.children = (const struct argp_child[]){ { .argp = &reading_argp }, { 0 } },
};

struct report_state {
	struct tallies tallies;
	struct line_table table;
	struct line_profile lines;
	struct caveats caveats;
	struct cst_stacks *stacks;
	struct report report;
};

static int start_profile(struct report_state *profile, enum report_by by, struct cst_error **error)
{
	if (by == BY_LINE && !(profile->table.source = cst_lines_new(error)))
		return -1;
	profile->stacks = by == BY_LINE ? stacks_new(NULL, line_profile_listen, &profile->lines,
						     CST_BLOCKS_ALL, error)
					: stacks_new(NULL, tallies_listen, &profile->tallies,
						     CST_BLOCKS_NONE, error);
	if (!profile->stacks)
		return -1;
	profile->lines = (struct line_profile){ profile->stacks, &profile->table,
						.tallies = &profile->tallies };
	profile->report.source = (struct profile_source){ profile->stacks, &profile->caveats };
	if (by == BY_IMAGE)
		profile->tallies.by_image = profile->stacks;
	return 0;
}

static int write_profile(struct report_state *profile, struct reading *reading,
			 struct cst_error **error)
{
	const struct report_options *options = profile->report.options;

	if (start_profile(profile, options->by, error) < 0 ||
	    read_stacks(reading, profile->stacks, &profile->caveats, error) < 0)
		return -1;
	if (!profile->caveats.instructions)
		return check_instructions(reading, &profile->caveats, error);
	if (options->sort == SORT_CYCLES || options->sort == SORT_TIME)
		if (stacks_check_cost(profile->stacks,
				      options->sort == SORT_TIME ? COST_TIME : COST_CYCLES,
				      error) < 0)
			return -1;
	if (options->by == BY_LINE && !profile->table.has_files)
		say_no_lines(profile->table.source);
	if (report_collect(&profile->report, &profile->tallies, &profile->table, error) < 0)
		return -1;
	report_write(&profile->report, &reading->terminal->out);
	return 0;
}

static int run_report(struct reading *reading, void *options, struct cst_error **error)
{
	struct report_state profile = { .report.options = options };
	int result = write_profile(&profile, reading, error);

	report_release(&profile.report);
	line_profile_release(&profile.lines);
	line_table_release(&profile.table);
	tallies_release(&profile.tallies);
	cst_stacks_free(profile.stacks);
	return result;
}

int command_report(int argc, char **argv)
{
	struct report_arguments arguments = { 0 };

	if (argp_parse(&report_argp, argc, argv, 0, NULL, &arguments) != 0)
		return STATUS_USAGE;
	return reading_run(&arguments.reading, run_report, &arguments.report);
}
