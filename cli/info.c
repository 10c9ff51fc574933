/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/reading.h"
#include "decoder/output/summary/summary.h"

enum { OPTION_JSON = 0x100 };

struct info_options {
	struct reading_options reading;
	bool wants_json;
};

static error_t parse_option(int key, UNUSED char *text, struct argp_state *state)
{
	struct info_options *options = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &options->reading;
	else if (key == OPTION_JSON)
		options->wants_json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp info_argp = {
	.options =
		(const struct argp_option[]){
			{ "json", OPTION_JSON, NULL, 0, "Write one JSON object", 0 }, { 0 } },
	.parser = parse_option,
	.args_doc = "[CAPTURE]",
	.doc = "Decode a capture and summarise it: sources, bytes, syncs, instructions, gaps by "
	       "reason, and the images found and missing.\v"
	       "Examples:\n"
	       "  cstrace info\n"
	       "  cstrace info --json perf.data\n"
	       "  cstrace info --protocol=etm4 --image firmware.elf etr.bin",
	.children = (const struct argp_child[]){ { .argp = &reading_argp }, { 0 } },
};

static int summarise(struct reading *reading, void *context, struct cst_error **error)
{
	struct summary summary = { reading->path, reading->capture, reading->decoder, { 0 } };
	const struct info_options *options = context;

	if (reading_pump(reading, NULL, NULL, error) < 0)
		return -1;
	if (!image_gaps_count(&summary.image_gaps, reading->decoder))
		error_no_memory(error);
	else if (options->wants_json)
		summary_write_json(&reading->terminal->out, &summary);
	else
		summary_write_text(&reading->terminal->out, &summary);
	hash_map_free(&summary.image_gaps);
	reading->has_listed_faults = !options->wants_json;
	return *error ? -1 : 0;
}

int command_info(int argc, char **argv)
{
	struct info_options options = { .reading.shows_messages = true };

	if (argp_parse(&info_argp, argc, argv, 0, NULL, &options) != 0)
		return STATUS_USAGE;
	return reading_run(&options.reading, summarise, &options);
}
