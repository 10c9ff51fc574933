/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/reading.h"

#include <inttypes.h>

#include <cstrace/capture.h>
#include <cstrace/source.h>

#include "cli/functions.h"
#include "common/util/text.h"
#include "decoder/output/output-file.h"
#include "decoder/output/summary/faults.h"

/* `cstrace info` lists them all. */
#define SHOWN_FAULTS 10

/* A streamed capture can have more by the end. Gives how many there are. */
static size_t say_warnings(const struct reading *reading)
{
	size_t count = reading->warnings_said;

	for (; cst_capture_warning(reading->capture, count); count++)
		say("warning: %s", cst_capture_warning(reading->capture, count));
	return count;
}

static int check_time(const struct reading *reading, struct cst_error **error)
{
	const struct cst_capture_options *options = &reading->options->capture;
	bool has_clock = cst_capture_has_clock(reading->capture);

	if ((options->time_begin || options->time_end) &&
	    !cst_capture_has_timestamps(reading->capture)) {
		error_set(error, CST_ERROR_BAD_ARGUMENT, "--time: %s was traced without timestamps",
			  reading->path);
		return error_hint(error, "narrow it another way, or record it with timestamps");
	}
	if (has_clock && reading->options->has_time_in_ticks)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "--time: %s is timed in seconds; write them as 12.0 or 12s",
				 reading->path);
	if (!has_clock && reading->options->has_time_in_seconds)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "--time: %s has no clock in seconds; give whole ticks, as "
				 "'cstrace decode' shows them",
				 reading->path);
	return 0;
}

static struct cst_decoder *restart_pass(struct passes *passes, const uint64_t *tail_bytes,
					struct cst_error **error)
{
	struct reading *reading = (struct reading *)passes;

	reading->tail_bytes = tail_bytes;
	return reading_restart(reading, error) < 0 ? NULL : reading->decoder;
}

static int pump_pass(struct passes *passes, record_consumer *consume, void *consumer,
		     struct cst_error **error)
{
	return reading_pump((struct reading *)passes, consume, consumer, error);
}

static int open_call(struct reading *reading, const struct reading_options *options,
		     const char *path, uint64_t call, struct terminal *terminal,
		     struct cst_error **error)
{
	*reading = (struct reading){ { restart_pass, pump_pass }, options, terminal, .path = path };
	if (strcmp(path, DEFAULT_CAPTURE) == 0 && access(path, F_OK) < 0 && errno == ENOENT) {
		error_set(error, CST_ERROR_NOT_FOUND, "there is no %s in this directory", path);
		return error_hint(error, "name a capture, or make one with "
					 "'cstrace record -- COMMAND'");
	}
	reading->capture = cst_capture_open(path, &options->capture, error);
	if (!reading->capture || check_time(reading, error) < 0)
		return -1;
	reading->warnings_said = say_warnings(reading);
	reading->subject = options->shows_messages || options->unit.protocol == CST_PROTOCOL_ITM
				   ? SUBJECT_ALL
				   : SUBJECT_INSTRUCTIONS;
	if (terminal && cst_capture_is_live(reading->capture))
		terminal_go_live(terminal);
	if ((options->function &&
	     !(reading->functions = find_functions(reading, options->function, error))) ||
	    (call && find_call(reading, call, error) < 0))
		return -1;
	return options->needs_no_decoder ? 0 : reading_restart(reading, error);
}

int reading_open(struct reading *reading, const struct reading_options *options, const char *path,
		 struct terminal *terminal, struct cst_error **error)
{
	return open_call(reading, options, path, options->calls[0], terminal, error);
}

int reading_open_second(struct reading *reading, const struct reading_options *options,
			const char *path, struct terminal *terminal, struct cst_error **error)
{
	return open_call(reading, options, path, options->calls[1] ?: options->calls[0], terminal,
			 error);
}

struct cst_decoder *reading_new_decoder(const struct reading *reading, struct cst_error **error)
{
	struct cst_decoder_options options = reading->options->decoder;
	struct cst_decoder *decoder;

	options.tail_bytes = reading->tail_bytes;
	options.index = reading->index;
	decoder = cst_decoder_new(reading->capture, &options, error);
	if (decoder && reading->call &&
	    cst_decoder_narrow_to_call(decoder, reading->call, error) < 0)
		cst_decoder_free(TAKE(decoder));
	return decoder;
}

int reading_restart(struct reading *reading, struct cst_error **error)
{
	cst_decoder_free(reading->decoder);
	reading->decoder = reading_new_decoder(reading, error);
	return reading->decoder ? 0 : -1;
}

bool reading_reaches_end(const struct reading *reading)
{
	const struct cst_capture_options *selection = &reading->options->capture;

	return !selection->time_end && !selection->cpu_count &&
	       !(reading->call && reading->call->has_returned);
}

int reading_pump(struct reading *reading, record_consumer *consume, void *consumer,
		 struct cst_error **error)
{
	struct terminal *terminal = reading->terminal;
	int result = 0;

	reading->has_been_read = true;
	while (result == 0) {
		const struct cst_record *records = NULL;
		ssize_t count = consume ? cst_decoder_read(reading->decoder, &records, error)
					: cst_decoder_count(reading->decoder, error);

		if (count <= 0) {
			result = (int)count;
			break;
		}
		if (consume)
			result = consume(consumer, records, count, error);
		if (terminal && terminal_is_due(terminal))
			terminal_update(terminal, cst_decoder_progress(reading->decoder));
		if (terminal && writer_check(&terminal->out, error) < 0)
			result = -1;
	}
	if (terminal)
		terminal_clear_progress(terminal);
	return MIN(result, 0);
}

static int check_file(const char *output, const char *input, struct cst_error **error)
{
	return input ? output_file_check_input(output, input, error) : 0;
}

static int check_capture_files(const struct cst_capture *capture, const char *output,
			       struct cst_error **error)
{
	const struct cst_image *image;

	for (size_t i = 0; cst_capture_file(capture, i); i++)
		if (check_file(output, cst_capture_file(capture, i), error) < 0)
			return -1;
	for (size_t i = 0; (image = cst_capture_image(capture, i)); i++)
		if (check_file(output, cst_image_file(image), error) < 0 ||
		    check_file(output, cst_image_symbol_file(image), error) < 0)
			return -1;
	return 0;
}

int reading_check_output(const struct reading *reading, const char *output,
			 struct cst_error **error)
{
	const struct reading_options *options = reading->options;

	/* A new file harms nothing, and looking for every image takes time. */
	if (access(output, F_OK) < 0)
		return 0;
	if (check_file(output, options->capture.maps, error) < 0 ||
	    check_file(output, options->capture.vmlinux, error) < 0 ||
	    check_file(output, options->capture.trace_file, error) < 0)
		return -1;
	for (size_t i = 0; i < options->paths.count; i++)
		if (check_file(output, options->paths.items[i], error) < 0)
			return -1;
	for (size_t i = 0; i < options->images.count; i++)
		if (check_file(output, options->images.items[i].path, error) < 0)
			return -1;
	return check_capture_files(reading->capture, output, error);
}

/* With several captures, each line must say which one it is about. */
static void say_about(const struct reading *reading, const char *text, const char *ending)
{
	if (reading->options->paths.count > 1)
		say("%s: %s%s", reading->path, text ?: "out of memory", ending);
	else
		say("%s%s", text ?: "out of memory", ending);
}

static void say_faults(const struct reading *reading)
{
	const struct cst_image_fault *fault;

	for (size_t i = 0; (fault = cst_decoder_image_fault(reading->decoder, i)); i++) {
		cleanup_free char *text = fault_describe(fault);

		if (i == SHOWN_FAULTS) {
			say_about(reading, "more images are missing or wrong",
				  "; 'cstrace info' lists them");
			return;
		}
		say_about(reading, text, "");
	}
}

void say_no_lines(const struct cst_lines *lines)
{
	say("warning: this code has no source lines; %s",
	    cst_lines_obstacle(lines)
		    ?: "build it with -g, or supply its debug file with --image-dir");
}

void say_if_no_source(const struct cst_lines *lines, const char *missing)
{
	if (lines && !cst_lines_were_found(lines))
		say_no_lines(lines);
	else if (missing)
		say("warning: cannot read %s or any other source file; name their folder with "
		    "--source-dir",
		    missing);
}

static int judge_gaps(const struct reading *reading, const struct cst_totals *totals)
{
	bool is_strict = reading->options->is_strict;
	cleanup_free char *text = NULL;

	if (!gaps_total(totals))
		return STATUS_OK;
	text = gaps_describe(totals);
	say_about(reading, text, is_strict ? ", and --strict allows none" : "");
	return is_strict ? STATUS_FAILURE : STATUS_OK;
}

static void say_messages(const struct reading *reading, const struct cst_totals *totals)
{
	cleanup_free char *text =
		text_format("the trace also holds %" PRIu64 " messages", totals->messages);

	say_about(reading, text, "; see 'cstrace decode --format=text' and 'cstrace report --dwt'");
}

int reading_finish(const struct reading *reading)
{
	cleanup_error struct cst_error *error = NULL;
	struct cst_totals totals = reading->totals;
	int status;

	say_warnings(reading);
	if (!reading->decoder)
		return judge_gaps(reading, &totals);
	subject_totals(reading->decoder, reading->subject, &totals);
	if (reading->subject == SUBJECT_INSTRUCTIONS && totals.instructions && totals.messages)
		say_messages(reading, &totals);
	status = judge_gaps(reading, &totals);
	if (!reading->has_listed_faults && reading->subject != SUBJECT_MESSAGES)
		say_faults(reading);
	if (cst_decoder_explain_empty(reading->decoder, CST_ALL_SOURCES, &error) == 0)
		return status;
	if (reading->options->paths.count > 1)
		error_prefix(&error, "%s", reading->path);
	return reading_fail(error);
}

int reading_fail(const struct cst_error *error)
{
	if (cst_error_errno(error) == EPIPE)
		return STATUS_OK;
	say_error(error);
	switch (cst_error_code(error)) {
	case CST_ERROR_BAD_ARGUMENT:
		return STATUS_USAGE;
	case CST_ERROR_EMPTY:
		return STATUS_NOTHING_DECODED;
	default:
		return STATUS_FAILURE;
	}
}

void reading_close(struct reading *reading)
{
	cst_decoder_free(TAKE(reading->decoder));
	cst_index_free(TAKE(reading->index));
	cst_function_set_free(TAKE(reading->functions));
	cst_capture_free(TAKE(reading->capture));
}

int reading_run(struct reading_options *options, reading_job *job, void *context)
{
	cleanup_error struct cst_error *error = NULL;
	struct terminal terminal = { 0 };
	struct reading reading = { .options = options };
	int status;

	if (terminal_open(&terminal, &options->terminal, &error) == 0 &&
	    reading_open(&reading, options, options->paths.items[0], &terminal, &error) == 0)
		job(&reading, context, &error);
	terminal_close(&terminal, &error);
	status = error ? STATUS_OK : reading_finish(&reading);
	/* A gap may be the reason why the job found nothing. */
	if (error && cst_error_code(error) == CST_ERROR_EMPTY && reading.has_been_read)
		status = reading_finish(&reading);
	if (error && status != STATUS_NOTHING_DECODED)
		status = reading_fail(error);
	reading_close(&reading);
	reading_options_release(options);
	return status;
}
