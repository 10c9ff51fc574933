/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/decode.h"
#include "cli/functions.h"
#include "cli/stacks.h"

struct tree_job {
	struct call_tree tree;
	struct cst_stacks *stacks;
	struct excerpt excerpt;
	tail_sizes tails;
};

static void release_job(struct tree_job *job)
{
	array_for_each(set, &job->tree.hidden)
		cst_function_set_free(*set);
	call_tree_release(&job->tree);
	cst_stacks_free(job->stacks);
	excerpt_release(&job->excerpt);
	array_free(&job->tails);
}

static int check_min_time(const struct reading *reading, const struct decode_options *options,
			  struct cst_error **error)
{
	bool has_clock = cst_capture_has_clock(reading->capture);

	if (!options->tree.min_time)
		return 0;
	if (!cst_capture_has_timestamps(reading->capture)) {
		error_set(error, CST_ERROR_BAD_ARGUMENT,
			  "--min-time: %s was traced without timestamps", reading->path);
		return error_hint(error, "shorten the tree with --depth or --hide");
	}
	if (has_clock != options->has_min_time_in_ticks)
		return 0;
	return error_set(error, CST_ERROR_BAD_ARGUMENT, "--min-time: %s %s", reading->path,
			 has_clock ? "is timed in seconds; give a unit, as in 50us"
				   : "has no clock in seconds; give whole ticks");
}

static int prepare(struct tree_job *job, struct reading *reading,
		   const struct decode_options *options, struct cst_error **error)
{
	struct call_tree *tree = &job->tree;

	if (check_min_time(reading, options, error) < 0)
		return -1;
	if (!array_extend_to(&tree->hidden, options->hidden.count))
		return error_no_memory(error);
	for (size_t i = 0; i < options->hidden.count; i++)
		if (!(tree->hidden.items[i] = cst_function_set_new(
			      reading->capture, options->hidden.items[i], error)))
			return error_prefix(error, "--hide");
	if (options->last &&
	    tail_find(&reading->passes, reading->capture, &job->excerpt, options->last,
		      options->wants_full_stack || reading->call, &job->tails, error) < 0)
		return -1;
	tree->is_partial = tail_is_partial(&job->tails);
	job->stacks = stacks_new(NULL, call_tree_listen, tree, CST_BLOCKS_NONE, error);
	return job->stacks ? 0 : -1;
}

int decode_calls(struct reading *reading, void *context, struct cst_error **error)
{
	const struct decode_options *options = context;
	__attribute__((cleanup(release_job))) struct tree_job job = {
		.tree = { .out = &reading->terminal->out,
			  .options = options->tree,
			  .function = reading->call ? NULL : reading->functions,
			  .call = reading->call,
			  .last = options->last },
	};
	struct caveats caveats = { 0 };

	if (prepare(&job, reading, options, error) < 0 ||
	    read_stacks(reading, job.stacks, &caveats, error) < 0)
		return -1;
	if (!caveats.instructions)
		return check_instructions(reading, &caveats, error);
	call_tree_start(&job.tree, &(struct profile_source){ job.stacks, &caveats },
			reading->decoder);
	if (reading_restart(reading, error) < 0 ||
	    read_stacks(reading, job.stacks, NULL, error) < 0)
		return -1;
	if (job.tree.function && !job.tree.has_matched)
		return function_never_ran(options->reading.function,
					  options->last ? "that part of the trace" : "the trace",
					  error);
	call_tree_finish(&job.tree);
	if (!job.tree.shown_thread)
		say("no call is left to show; loosen --min-time or --hide");
	return 0;
}
