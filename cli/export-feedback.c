/* SPDX-License-Identifier: Apache-2.0 */
/* The formats of `cstrace export` for coverage and for optimisers. */
#include "cli/export.h"
#include "decoder/analysis/registry.h"
#include "decoder/output/coverage/lcov.h"
#include "decoder/output/pgo/compiler-profiles.h"
#include "decoder/output/pgo/sampler.h"

static int name_target(const struct export_job *job, struct target_binary *target,
		       struct cst_error **error)
{
	const char *path = job->options->binary;

	return path && target_binary_name(target, path, error) < 0 ? error_prefix(error, "--binary")
								   : 0;
}

static void say_left_out(const struct export_job *job, const struct target_binary *target,
			 size_t capture)
{
	const char *path = job->options->reading.paths.items[capture];
	const char *name = cst_image_name(target->image);

	registry_for_each(entry, index, job->registry)
		if (cst_registry_ran_in(job->registry, index, capture) &&
		    strcmp(cst_image_name(entry->image), name) == 0)
			return say("%s is left out: it ran another build of %s", path, name);
	say("%s is left out: it has no instruction of %s", path, name);
}

static int choose_target(const struct export_job *job, struct target_binary *target,
			 struct cst_error **error)
{
	const struct cst_registry *registry = job->registry;
	size_t first = cst_registry_get(registry, 0)->first_capture;

	if (target_binary_choose(target, registry, job->readings.items[first].capture, error) < 0)
		return -1;
	for (size_t i = 0; i < cst_registry_capture_count(registry); i++)
		if (!cst_registry_ran_in(registry, target->index, i))
			say_left_out(job, target, i);
	return 0;
}

/* The caller frees the result. */
static struct counts *read_counts(struct export_job *job, struct target_binary *target,
				  bool wants_edges, struct cst_error **error)
{
	CLEANUP(counts_free) struct counts *counts = counts_new(job->registry, wants_edges, error);

	if (!counts || name_target(job, target, error) < 0 ||
	    export_read_counts(job, counts, error) < 0 || choose_target(job, target, error) < 0)
		return NULL;
	return TAKE(counts);
}

int export_lcov(struct export_job *job, struct cst_error **error)
{
	cleanup_target_binary struct target_binary target = { 0 };
	CLEANUP(counts_free) struct counts *counts = read_counts(job, &target, false, error);
	cleanup_coverage struct coverage coverage = { 0 };

	if (!counts ||
	    coverage_gather(&coverage, counts_tables(counts), job->registry, &target, error) < 0)
		return -1;
	if (cst_lines_obstacle(coverage.lines))
		say("warning: the coverage of %s lacks functions: %s", target_binary_title(&target),
		    cst_lines_obstacle(coverage.lines));
	lcov_write(&coverage, caveats_describe(&job->caveats), job->out);
	return 0;
}

static int export_counts(struct export_job *job, counts_writer *write, struct cst_error **error)
{
	cleanup_target_binary struct target_binary target = { 0 };
	CLEANUP(counts_free) struct counts *counts = read_counts(job, &target, true, error);

	if (!counts || compiler_profile_check(&target, error) < 0)
		return -1;
	/* BOLT works on addresses. The compilers' tools need lines, and make an empty profile
	 * without. */
	if (write != bolt_write && !cst_image_debug_file(target.image) &&
	    !(target.named && cst_image_debug_file(target.named)))
		say("warning: %s has no line table, so the compiler could not use this profile; "
		    "build it with -g, or give its debug file with --binary",
		    target_binary_title(&target));
	return write(counts_tables(counts), &target, job->out, error);
}

int export_autofdo(struct export_job *job, struct cst_error **error)
{
	return export_counts(job, autofdo_write, error);
}

int export_llvm(struct export_job *job, struct cst_error **error)
{
	return export_counts(job, llvm_profile_write, error);
}

int export_bolt(struct export_job *job, struct cst_error **error)
{
	return export_counts(job, bolt_write, error);
}

static int start_sampler(void *sampler, struct reading *reading, struct cst_error **error)
{
	return sampler_start_capture(sampler, reading->capture, reading->decoder, error);
}

int export_perf(struct export_job *job, struct cst_error **error)
{
	static const struct export_reader reader = { start_sampler, sampler_feed, NULL };
	cleanup_target_binary struct target_binary target = { 0 };
	cleanup_perf_writer struct perf_writer writer = { .out = job->out };
	CLEANUP(sampler_free)
	struct sampler *sampler = sampler_new(&writer, job->registry, &target, error);

	if (!sampler || name_target(job, &target, error) < 0 ||
	    perf_writer_start(&writer, error) < 0 ||
	    export_read(job, &reader, sampler, error) < 0 ||
	    (target.named && choose_target(job, &target, error) < 0))
		return -1;
	if (writer.samples)
		return perf_writer_finish(&writer, error);
	error_set(error, CST_ERROR_EMPTY, "too little ran for a sample every %d instructions",
		  SAMPLE_PERIOD);
	return error_hint(error, "trace a longer run, or export exact counts with --to=autofdo, "
				 "llvm or bolt");
}
