/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/dwt.h"

#include <inttypes.h>

#include "decoder/output/messages/dwt-report.h"

struct dwt_reading {
	struct dwt_profile profile;
	const struct cst_capture *capture;
};

static int feed_profile(void *context, const struct cst_record *records, size_t count,
			struct cst_error **error)
{
	struct dwt_reading *dwt = context;

	return dwt_profile_feed(&dwt->profile, dwt->capture, records, count, error);
}

static void say_unplaced(const struct pc_samples *samples)
{
	if (samples->unplaced)
		say("no image holds the code of %" PRIu64 " samples; supply it with --image",
		    samples->unplaced);
}

static int refuse_empty(const char *what, const char *bit, struct cst_error **error)
{
	error_set(error, CST_ERROR_EMPTY, "the trace has no %s", what);
	return error_hint(
		error,
		"on a Cortex-M, set %s in DWT_CTRL; for an ETM's instructions, give its --protocol",
		bit);
}

static int check_arguments(const struct report_arguments *arguments, struct cst_error **error)
{
	enum report_by by = arguments->report.by;
	enum report_sort sort = arguments->report.sort;

	if ((by == BY_FUNCTION || by == BY_IMAGE || by == BY_LINE) &&
	    !arguments->reading.function && (sort == SORT_SELF || sort == SORT_NAME))
		return 0;
	error_set(error, CST_ERROR_BAD_ARGUMENT, "samples name no callers, calls or threads");
	return error_hint(error, "use --by=function, image or line, and --sort=self or name");
}

static int write_report(struct dwt_profile *profile, const struct report_arguments *arguments,
			struct writer *out, struct cst_error **error)
{
	const struct dwt_report report = { profile, profile->samples.total,
					   profile->interrupts.entries, arguments->report.top };

	if (!report.has_samples && !report.has_interrupts)
		return refuse_empty("samples or interrupts", "PCSAMPLENA or EXCTRCENA", error);
	if (check_arguments(arguments, error) < 0)
		return -1;
	say_unplaced(&profile->samples);
	pc_samples_sort(&profile->samples, arguments->report.sort == SORT_NAME);
	(arguments->report.is_json ? dwt_report_write_json : dwt_report_write)(&report, out);
	return 0;
}

int report_dwt(struct reading *reading, void *context, struct cst_error **error)
{
	const struct report_arguments *arguments = context;
	struct dwt_reading dwt = { .capture = reading->capture };
	int result;

	if (arguments->report.by == BY_IMAGE || arguments->report.by == BY_LINE)
		dwt.profile.samples.by =
			arguments->report.by == BY_LINE ? SAMPLES_BY_LINE : SAMPLES_BY_IMAGE;
	result = reading_restart(reading, error) ?: reading_pump(reading, feed_profile, &dwt, error)
		?: dwt_profile_end_capture(&dwt.profile, reading->capture, error)
		?: write_report(&dwt.profile, arguments, &reading->terminal->out, error);
	/* Instruction trace that was lost for want of an image is still worth a word. */
	reading->subject = arguments->wants_dwt ? SUBJECT_MESSAGES : SUBJECT_ALL;
	dwt_profile_release(&dwt.profile);
	return result;
}

int export_dwt_flames(struct export_job *job, const char *title, struct cst_error **error)
{
	struct pc_samples *samples = &job->dwt->samples;
	struct flames flames = { 0 };
	bool is_built;

	if (!samples->total)
		return refuse_empty("samples", "PCSAMPLENA", error);
	if (job->options->weight != COST_INSTRUCTIONS)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "the trace has only samples, so leave out --weight");
	pc_samples_sort(samples, true);
	is_built = dwt_flames_build(&flames, samples);
	if (is_built && title)
		flames_write_svg(&flames, title, job->out);
	else if (is_built)
		flames_write_folded(&flames, job->out);
	flames_release(&flames);
	say_unplaced(samples);
	say(SAMPLED_NOTE);
	return is_built ? 0 : error_no_memory(error);
}

int export_dwt_timeline(struct export_job *job, struct cst_error **error)
{
	const struct interrupts *interrupts = &job->dwt->interrupts;

	if (!interrupts->entries)
		return refuse_empty("interrupts", "EXCTRCENA", error);
	dwt_timeline_write(interrupts, job->out);
	say("the timeline is of interrupts, and %s are its clock: each shows as 1 ns",
	    interrupts_time_unit(interrupts) ?: "messages");
	if (interrupts->dropped_runs)
		say("the last %" PRIu64 " interrupts are left out; --max-calls shows more",
		    interrupts->dropped_runs);
	return 0;
}
