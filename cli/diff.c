/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>

#include <cstrace/source.h>

#include "cli/reading.h"
#include "common/util/text.h"
#include "decoder/analysis/caveats.h"
#include "decoder/analysis/registry.h"
#include "decoder/output/profile/comparison-text.h"
#include "decoder/output/profile/divergence-text.h"

enum diff_status { SAME, DIFFERENT, TROUBLE };
enum { OPTION_OWN_CODE = 0x100, OPTION_EXACT, OPTION_INTERRUPTS };

static const struct argp_option option_table[] = {
	{ "own-code", OPTION_OWN_CODE, NULL, 0, "Compare only the code that has source lines", 0 },
	{ "exact", OPTION_EXACT, NULL, 0,
	  "Stop even within string and atomic routines, whose path varies from run to run", 0 },
	{ "interrupts", OPTION_INTERRUPTS, NULL, 0,
	  "Also compare the code that ran within interrupts and faults", 0 },
	{ 0 },
};

struct diff {
	struct reading_options options;
	struct terminal terminal;
	struct reading readings[2];
	struct caveats caveats[2];
	struct cst_registry *registry;
	struct divergence divergence;
	struct digest_scope scope;
	struct cst_lines *lines;
	struct call_comparison calls;
	char *names[2];
	bool is_exact, wants_own_code;
};

static error_t parse_option(int key, UNUSED char *text, struct argp_state *state)
{
	struct diff *diff = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &diff->options;
		return 0;
	case OPTION_INTERRUPTS:
		diff->scope.has_interrupts = true;
		return 0;
	case OPTION_OWN_CODE:
		diff->wants_own_code = true;
		return 0;
	case OPTION_EXACT:
		diff->is_exact = true;
		return 0;
	case ARGP_KEY_SUCCESS:
		if (diff->options.paths.count > 2 ||
		    (diff->options.paths.count < 2 && !diff->options.calls[1]))
			argp_error(
				state,
				"name two captures, or two calls with --function and --call twice");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp diff_argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "A B\n--function NAME --call A --call B [CAPTURE]",
	.doc = "Find the first place where two runs or two calls part, by symbol and offset. For "
	       "calls, also show which callees took the extra time.\v"
	       "The exit status is 0 if they ran the same code, 1 if they part, and 2 if they "
	       "cannot "
	       "be compared.\n\n"
	       "Examples:\n"
	       "  cstrace diff good.out bad.out\n"
	       "  cstrace diff --own-code good.out bad.out\n"
	       "  cstrace diff --function handle --call 7 --call slowest\n"
	       "  cstrace diff --tid 812,930 monday.data tuesday.data",
	.children = (const struct argp_child[]){ { .argp = &reading_argp }, { 0 } },
};

static int digest(struct diff *diff, int side, struct cst_error **error)
{
	return divergence_digest(&diff->divergence, side, &diff->readings[side].passes,
				 diff->registry, &diff->scope, error);
}

static int open_run(struct diff *diff, int side, struct cst_error **error)
{
	const struct reading_options *options = &diff->options;
	const char *path = options->paths.items[MIN((size_t)side, options->paths.count - 1)];
	struct reading *reading = &diff->readings[side];

	if ((side ? reading_open_second : reading_open)(reading, options, path, &diff->terminal,
							error) < 0)
		return -1;
	if (!reading->call)
		diff->names[side] = strdup(path);
	else
		diff->names[side] =
			text_format("%s%scall %" PRIu64, options->paths.count > 1 ? path : "",
				    options->paths.count > 1 ? " " : "", reading->call->number);
	return diff->names[side] ? 0 : error_no_memory(error);
}

static int digest_run(struct diff *diff, int side, struct cst_error **error)
{
	struct reading *reading = &diff->readings[side];
	struct flow_digest *run = &diff->divergence.runs[side];
	struct caveats *caveats = &diff->caveats[side];

	cst_registry_start_capture(diff->registry, reading->capture);
	if (digest(diff, side, error) < 0)
		return -1;
	caveats_add(caveats, reading->capture, reading->decoder);
	if (reading_finish(reading) != STATUS_OK || !caveats->instructions)
		return error_set(error, CST_ERROR_BAD_INPUT, "cannot compare %s%s", reading->path,
				 caveats->instructions ? "" : ", which gave no instruction");
	if (!run->instructions) {
		error_set(error, CST_ERROR_BAD_INPUT, "%s has nothing to compare", reading->path);
		return error_hint(error,
				  diff->wants_own_code
					  ? "--own-code needs code built with -g"
					  : "all of it ran within interrupts; add --interrupts");
	}
	if (run->interrupted_instructions)
		say("%s: %" PRIu64 " instructions within interrupts and faults are not compared",
		    diff->names[side], run->interrupted_instructions);
	return 0;
}

static bool has_line(void *lines, const struct cst_block *block)
{
	struct cst_line frame;

	return block->image && cst_lines_find(lines, block->image, block->offset, &frame);
}

static int compare(struct diff *diff, struct cst_error **error)
{
	diff->lines = cst_lines_new(diff->wants_own_code ? error : NULL);
	if ((diff->wants_own_code && !diff->lines) || !(diff->registry = cst_registry_new(error)))
		return -1;
	diff->scope.has_nondeterministic_routines = true;
	diff->scope.accepts = diff->wants_own_code ? has_line : NULL;
	diff->scope.context = diff->lines;
	if (open_run(diff, 0, error) < 0 || open_run(diff, 1, error) < 0 ||
	    digest_run(diff, 0, error) < 0 || digest_run(diff, 1, error) < 0 ||
	    divergence_find(&diff->divergence, error) < 0)
		return -1;
	registry_for_each(entry, index, diff->registry)
		if (entry->namesake)
			say("the runs have different builds of %s", cst_image_name(entry->image));
	if (diff->is_exact || !diff->divergence.runs[0].is_site_in_routine)
		return 0;
	say("the runs first differ within a string or atomic routine, as ASLR or an interrupt "
	    "alone can make them, so those are passed over; --exact stops there");
	divergence_release(&diff->divergence);
	diff->scope.has_nondeterministic_routines = false;
	return digest(diff, 0, error) ?: digest(diff, 1, error) ?: divergence_find(&diff->divergence, error);
}

/* Trace that was lost while the thread was off its CPU leaves it no gap of its own. */
static bool may_have_lost(const struct diff *diff, int side)
{
	const struct divergence_site *site = &diff->divergence.runs[side].site;
	const struct caveats *caveats = &diff->caveats[side];

	return site->has_loss || ((site->has_new_stack || !site->has_next) &&
				  (caveats->losses || caveats->is_sampled));
}

static enum diff_status write_result(struct diff *diff)
{
	const struct divergence *divergence = &diff->divergence;
	const char *const *names = (const char *const *)diff->names;
	bool is_certain =
		!may_have_lost(diff, 0) && !may_have_lost(diff, 1) &&
		divergence->runs[0].site.has_no_image == divergence->runs[1].site.has_no_image;

	if (divergence->differing) {
		divergence_write(divergence, names, is_certain, diff->lines, &diff->terminal.out);
		return is_certain ? DIFFERENT : TROUBLE;
	}
	if (divergence->threads[0].count != divergence->threads[1].count) {
		divergence_write_unpaired(divergence, names, &diff->terminal.out);
		return DIFFERENT;
	}
	if (caveats_describe(&diff->caveats[0]) || caveats_describe(&diff->caveats[1]))
		say("the runs are the same as far as they were traced");
	if (diff->readings[0].call)
		writer_string(&diff->terminal.out, "The calls ran the same code.\n");
	return SAME;
}

static int compare_costs(struct diff *diff, struct cst_error **error)
{
	struct reading *readings = diff->readings;

	for (int side = 0; side < 2; side++)
		if (call_comparison_read(&diff->calls, side, &readings[side].passes,
					 readings[side].call, error) < 0)
			return -1;
	diff->calls.has_time &= diff->caveats[0].has_ticks == diff->caveats[1].has_ticks;
	call_comparison_write(&diff->calls, (const char *const *)diff->names,
			      !diff->caveats[0].has_ticks, &diff->terminal.out);
	return 0;
}

int command_diff(int argc, char **argv)
{
	cleanup_error struct cst_error *error = NULL;
	struct diff diff = { .options = { .takes_many_captures = true, .takes_two_calls = true } };
	enum diff_status status = TROUBLE;

	if (argp_parse(&diff_argp, argc, argv, 0, NULL, &diff) == 0 &&
	    terminal_open(&diff.terminal, &diff.options.terminal, &error) == 0 &&
	    compare(&diff, &error) == 0)
		status = write_result(&diff);
	if (!error && diff.readings[0].call)
		compare_costs(&diff, &error);
	terminal_close(&diff.terminal, &error);
	if (error && reading_fail(error) != STATUS_OK)
		status = TROUBLE;
	divergence_release(&diff.divergence);
	cst_lines_free(diff.lines);
	cst_registry_free(diff.registry);
	call_comparison_release(&diff.calls);
	for (int side = 0; side < 2; side++) {
		reading_close(&diff.readings[side]);
		free(diff.names[side]);
	}
	reading_options_release(&diff.options);
	return status;
}
