/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/export.h"

static const char *find_misuse(const struct export_options *options)
{
	const struct cst_capture_options *capture = &options->reading.capture;

	if (options->reading.paths.count > 1)
		return "takes one capture";
	if (strcmp(options->output, "-") == 0)
		return "writes a directory; name it with -o";
	if (capture->pid_count || capture->tid_count || capture->cpu_count || capture->time_begin ||
	    capture->time_end || options->reading.function)
		return "copies all of the trace; select a part when you read the copy";
	return NULL;
}

int export_snapshot(struct export_options *options)
{
	struct reading_options *input = &options->reading;
	cleanup_error struct cst_error *error = NULL;
	const char *misuse = find_misuse(options), *warning;
	struct reading reading = { 0 };

	if (misuse) {
		say("--to=snapshot %s", misuse);
		return STATUS_USAGE;
	}
	input->needs_no_decoder = true;
	if (reading_open(&reading, input, input->paths.items[0], NULL, &error) == 0) {
		size_t said = 0;

		while (cst_capture_warning(reading.capture, said))
			said++;

		cst_capture_save(reading.capture, &input->capture, options->output, &error);
		while (!error && (warning = cst_capture_warning(reading.capture, said++)))
			say("warning: %s", warning);
	}
	reading_close(&reading);
	return error ? reading_fail(error) : STATUS_OK;
}
