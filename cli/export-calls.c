/* SPDX-License-Identifier: Apache-2.0 */
/* The formats of `cstrace export` that come from call stacks. */
#include "cli/export.h"
#include "decoder/output/profile/callgrind.h"
#include "decoder/output/profile/flames.h"
#include "decoder/output/profile/trace-event.h"

/* The caller frees the result. */
static struct cst_stacks *follow_calls(struct export_job *job, cst_call_listener *listen,
				       void *listener, struct cst_error **error)
{

	CLEANUP(cst_stacks_free)
	struct cst_stacks *stacks =
		stacks_new(job->registry, listen, listener, CST_BLOCKS_NONE, error);

	return stacks && export_read_stacks(job, stacks, error) == 0 ? TAKE(stacks) : NULL;
}

static const char *title_of(const struct export_job *job, char *title, size_t size)
{
	const struct reading_options *options = &job->options->reading;

	if (options->paths.count == 1)
		return options->paths.items[0];
	snprintf(title, size, "%zu captures", options->paths.count);
	return title;
}

int export_trace_event(struct export_job *job, struct cst_error **error)
{
	struct timeline timeline = { .limit = job->options->max_calls };
	CLEANUP(cst_stacks_free)
	struct cst_stacks *stacks = follow_calls(job, timeline_listen, &timeline, error);
	struct profile_source source = { stacks, &job->caveats };
	cleanup_free char *folding = NULL;

	if (stacks) {
		timeline_finish(&timeline);
		trace_event_write(&timeline, &source, job->out);
		folding = trace_event_describe_folding(&timeline, &source);
		if (trace_event_describe_clock(&timeline))
			say("%s", trace_event_describe_clock(&timeline));
		if (folding)
			say("%s; --max-calls or --time shows more", folding);
	}
	timeline_release(&timeline);
	return stacks ? 0 : -1;
}

static int read_flames(struct export_job *job, struct stack_tree *tree, struct flames *flames,
		       struct cst_error **error)
{
	CLEANUP(cst_stacks_free)
	struct cst_stacks *stacks = follow_calls(job, stack_tree_listen, tree, error);

	if (!stacks || stacks_check_cost(stacks, tree->weight, error) < 0 ||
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
	int result = read_flames(job, &tree, &flames, error);
	char title[64];

	stack_tree_release(&tree);
	if (result == 0 && is_picture)
		flames_write_svg(&flames, title_of(job, title, sizeof(title)), job->out);
	else if (result == 0)
		flames_write_folded(&flames, job->out);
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
