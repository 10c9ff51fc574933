/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the captures of an export, one after another, into one output. */
#include "cli/export.h"
#include "decoder/analysis/registry.h"
#include "decoder/output/output-file.h"

static void say_other_builds(const struct export_job *job, const char *path)
{
	const struct cst_registry *registry = job->registry;

	registry_for_each(entry, index, registry)
		if (entry->namesake &&
		    cst_registry_ran_in(registry, index, cst_registry_capture_count(registry) - 1))
			say("%s ran another build of %s (build ID %s, not %s); the two are not "
			    "merged",
			    path, cst_image_name(entry->image),
			    cst_image_build_id(entry->image) ?: "unknown",
			    cst_image_build_id(entry->namesake) ?: "unknown");
}

static int check_capture(struct export_job *job, const struct reading *reading,
			 struct cst_error **error)
{
	const struct reading_options *options = &job->options->reading;
	int status;

	caveats_add(&job->caveats, reading->capture, reading->decoder);
	status = reading_finish(reading);
	say_other_builds(job, reading->path);
	if (status == STATUS_FAILURE || (status != STATUS_OK && options->is_strict))
		return error_set(error, CST_ERROR_BAD_INPUT, "nothing was exported");
	return 0;
}

/* A format's reader, and the DWT's profile beside it. */
struct export_feed {
	const struct export_reader *reader;
	void *state;
	struct dwt_profile *dwt;
	const struct cst_capture *capture;
};

static int feed_both(void *context, const struct cst_record *records, size_t count,
		     struct cst_error **error)
{
	const struct export_feed *feed = context;

	if (feed->dwt && dwt_profile_feed(feed->dwt, feed->capture, records, count, error) < 0)
		return -1;
	return feed->reader->feed(feed->state, records, count, error);
}

static int read_capture(struct export_job *job, const char *path,
			const struct export_reader *reader, void *state, struct cst_error **error)
{
	struct reading *reading = array_push(&job->readings);

	if (!reading)
		return error_no_memory(error);
	if (reading_open(reading, &job->options->reading, path, &job->terminal, error) < 0 ||
	    reading_check_output(reading, job->options->output, error) < 0)
		return -1;
	cst_registry_start_capture(job->registry, reading->capture);
	if ((reader->start && reader->start(state, reading, error) < 0) ||
	    reading_pump(reading, feed_both,
			 &(struct export_feed){ reader, state, job->dwt, reading->capture },
			 error) < 0 ||
	    (job->dwt && dwt_profile_end_capture(job->dwt, reading->capture, error) < 0) ||
	    (reader->end && reader->end(state, reading, error) < 0) ||
	    check_capture(job, reading, error) < 0)
		return -1;
	cst_decoder_free(TAKE(reading->decoder));
	if (!cst_registry_end_capture(job->registry))
		reading_close(reading);
	return 0;
}

int export_read(struct export_job *job, const struct export_reader *reader, void *state,
		struct cst_error **error)
{
	array_for_each(path, &job->options->reading.paths)
		if (read_capture(job, *path, reader, state, error) < 0)
			return -1;
	if (job->dwt && (job->dwt->samples.total || job->dwt->interrupts.entries))
		return 0;
	return caveats_check_empty(&job->caveats, error);
}

static int start_counts(void *counts, struct reading *reading, UNUSED struct cst_error **error)
{
	counts_allow_paths(counts, reading->decoder);
	return 0;
}

static int feed_counts(void *counts, const struct cst_record *records, size_t count,
		       struct cst_error **error)
{
	return counts_feed(counts, records, count, error);
}

static int end_counts(void *counts, struct reading *reading, struct cst_error **error)
{
	return counts_end_capture(counts, reading->decoder, error);
}

int export_read_counts(struct export_job *job, struct counts *counts, struct cst_error **error)
{
	static const struct export_reader reader = { start_counts, feed_counts, end_counts };

	return export_read(job, &reader, counts, error);
}

static int start_stacks(void *stacks, struct reading *reading, struct cst_error **error)
{
	cst_decoder_allow_paths(reading->decoder, true);
	return cst_stacks_start(stacks, reading->decoder, error);
}

static int end_stacks(void *stacks, UNUSED struct reading *reading, struct cst_error **error)
{
	return cst_stacks_finish(stacks, error);
}

int export_read_stacks(struct export_job *job, struct cst_stacks *stacks, struct cst_error **error)
{
	static const struct export_reader reader = { start_stacks, stacks_feed, end_stacks };

	return export_read(job, &reader, stacks, error);
}

static int write_output(struct export_job *job, struct cst_error **error)
{
	const struct export_options *options = job->options;
	cleanup_output_file struct output_file file = { 0 };

	job->registry = cst_registry_new(error);
	if (!job->registry ||
	    terminal_open(&job->terminal, &options->reading.terminal, error) < 0 ||
	    (options->binary &&
	     output_file_check_input(options->output, options->binary, error) < 0) ||
	    output_file_open(&file, options->output, error) < 0)
		return -1;
	job->out = &file.writer;
	if (options->format->write(job, error) == 0)
		output_file_commit(&file, error);
	job->out = NULL;
	return *error ? -1 : 0;
}

int export_run(const struct export_options *options)
{
	cleanup_error struct cst_error *error = NULL;
	struct export_job job = { .options = options };

	if (write_output(&job, &error) == 0 && caveats_describe(&job.caveats))
		say("%s", caveats_describe(&job.caveats));
	terminal_close(&job.terminal, &error);
	cst_registry_free(job.registry);
	array_for_each(reading, &job.readings)
		reading_close(reading);
	array_free(&job.readings);
	return error ? reading_fail(error) : STATUS_OK;
}
