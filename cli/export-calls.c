/* SPDX-License-Identifier: Apache-2.0 */
/* The formats of `cstrace export` that come from call stacks. */
#include "cli/dwt.h"
#include "cli/export.h"
#include "decoder/output/profile/callgrind.h"
#include "decoder/output/profile/flames.h"
#include "decoder/output/profile/trace-event.h"

static const char *title_of(const struct export_job *job, char *title, size_t size)
{
	const struct reading_options *options = &job->options->reading;

	if (options->paths.count == 1)
		return options->paths.items[0];
	snprintf(title, size, "%zu captures", options->paths.count);
	return title;
}

static bool uses_dwt(const struct export_job *job)
{
	return !job->caveats.instructions || dwt_is_asked_for(&job->options->reading);
}

struct timeline_job {
	struct timeline timeline;
	struct cst_stacks *stacks;
};

static int start_timeline(void *state, struct reading *reading, struct cst_error **error)
{
	struct timeline_job *job = state;

	job->timeline.capture = reading->capture;
	cst_decoder_allow_paths(reading->decoder, true);
	return cst_stacks_start(job->stacks, reading->decoder, error);
}

static int feed_timeline(void *state, const struct cst_record *records, size_t count,
			 struct cst_error **error)
{
	return cst_stacks_feed(((struct timeline_job *)state)->stacks, records, count, error);
}

/* A part of a capture need not reach the crash. */
static int end_timeline(void *state, struct reading *reading, struct cst_error **error)
{
	struct timeline_job *job = state;

	return cst_stacks_finish(job->stacks, error)
		       ?: reading_reaches_end(reading)
			  ? timeline_mark_crash(&job->timeline, job->stacks, error)
			  : 0;
}

static void write_timeline(struct export_job *job, struct timeline *timeline,
			   const struct cst_stacks *stacks)
{
	struct profile_source source = { stacks, &job->caveats };
	cleanup_free char *folding = NULL;

	timeline_finish(timeline);
	trace_event_write(timeline, &source, job->out);
	folding = trace_event_describe_folding(timeline, &source);
	if (trace_event_describe_clock(timeline))
		say("%s", trace_event_describe_clock(timeline));
	if (folding)
		say("%s; --max-calls or --time shows more", folding);
}

int export_trace_event(struct export_job *job, struct cst_error **error)
{
	static const struct export_reader reader = { start_timeline, feed_timeline, end_timeline };
	struct timeline_job state = { .timeline.limit = job->options->max_calls };
	__attribute__((cleanup(dwt_profile_release))) struct dwt_profile dwt = {
		.interrupts.most_runs = job->options->max_calls ?: UINT64_MAX
	};
	int result;

	job->dwt = &dwt;
	state.stacks =
		stacks_new(job->registry, timeline_listen, &state.timeline, CST_BLOCKS_NONE, error);
	result = state.stacks ? export_read(job, &reader, &state, error) : -1;
	if (result == 0 && uses_dwt(job))
		result = export_dwt_timeline(job, error);
	else if (result == 0)
		write_timeline(job, &state.timeline, state.stacks);
	job->dwt = NULL;
	cst_stacks_free(state.stacks);
	timeline_release(&state.timeline);
	return result;
}

static int read_flames(struct export_job *job, struct stack_tree *tree, struct flames *flames,
		       struct cst_error **error)
{
	CLEANUP(cst_stacks_free)
	struct cst_stacks *stacks =
		stacks_new(job->registry, stack_tree_listen, tree, CST_BLOCKS_NONE, error);

	if (!stacks || export_read_stacks(job, stacks, error) < 0)
		return -1;
	if (uses_dwt(job))
		return 0;
	if (stacks_check_cost(stacks, tree->weight, error) < 0 ||
	    stack_tree_finish(tree, error) < 0 ||
	    flames_build(flames, tree, &(struct profile_source){ stacks, &job->caveats }, error) <
		    0)
		return -1;
	if (!flames->total) {
		error_set(error, CST_ERROR_EMPTY, "the trace is too short to show any %s",
			  flames->unit);
		return error_hint(error, "leave out --weight, to count instructions");
	}
	if (tree->has_omissions)
		say("callers past %d frames or %d distinct stacks are shown as [omitted]",
		    MAX_TREE_DEPTH, MAX_TREE_NODES);
	return 0;
}

static int export_flames(struct export_job *job, bool is_picture, struct cst_error **error)
{
	struct stack_tree tree = { .weight = job->options->weight };
	struct flames flames = { 0 };
	__attribute__((cleanup(dwt_profile_release))) struct dwt_profile dwt = { 0 };
	char title[64];
	int result;

	job->dwt = &dwt;
	result = read_flames(job, &tree, &flames, error);
	stack_tree_release(&tree);
	if (result == 0 && uses_dwt(job))
		result = export_dwt_flames(
			job, is_picture ? title_of(job, title, sizeof(title)) : NULL, error);
	else if (result == 0 && is_picture)
		flames_write_svg(&flames, title_of(job, title, sizeof(title)), job->out);
	else if (result == 0)
		flames_write_folded(&flames, job->out);
	job->dwt = NULL;
	flames_release(&flames);
	return result;
}

int export_folded(struct export_job *job, struct cst_error **error)
{
	return export_flames(job, false, error);
}

int export_flamegraph(struct export_job *job, struct cst_error **error)
{
	return export_flames(job, true, error);
}

static int start_graph(void *state, struct reading *reading, struct cst_error **error)
{
	struct call_graph *graph = state;

	return cst_stacks_start(graph->stacks, reading->decoder, error);
}

static int end_graph(void *graph, struct reading *reading, struct cst_error **error)
{
	return call_graph_end_capture(graph, reading->decoder, error);
}

int export_callgrind(struct export_job *job, struct cst_error **error)
{
	static const struct export_reader reader = { start_graph, call_graph_feed, end_graph };
	struct call_graph graph;
	char title[64];
	bool is_read = call_graph_init(&graph, job->registry, error) == 0 &&
		       export_read(job, &reader, &graph, error) == 0 &&
		       call_graph_finish(&graph, error) == 0;

	if (is_read)
		callgrind_write(&graph, &job->caveats, title_of(job, title, sizeof(title)),
				job->out);
	call_graph_release(&graph);
	return is_read ? 0 : -1;
}
