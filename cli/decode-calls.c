/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/decode.h"
#include "cli/stacks.h"
#include "decoder/output/profile/call-tree.h"

static int write_tree(struct reading *reading, struct call_tree *tree, struct call_stacks *stacks,
		      struct cst_error **error)
{
	struct caveats caveats = { 0 };

	if (read_stacks(reading, stacks, &caveats, error) < 0)
		return -1;
	if (!caveats.instructions)
		return check_instructions(reading, &caveats, error);
	call_tree_start(tree, &(struct profile_source){ stacks, &caveats }, reading->decoder);
	if (reading_restart(reading, error) < 0 || read_stacks(reading, stacks, NULL, error) < 0)
		return -1;
	if (tree->shown_thread || !tree->function)
		return 0;
	error_set(error, CST_ERROR_EMPTY, "no function named '%s' ran in %s", tree->function,
		  tree->last ? "that part of the trace" : "the trace");
	return error_hint(error, "'cstrace report' lists those that did");
}

int decode_calls(struct reading *reading, void *context, struct cst_error **error)
{
	const struct decode_options *options = context;
	struct call_tree tree = { &reading->terminal->out, options->function,
				  .last = options->last };
	CLEANUP(call_stacks_free)
	struct call_stacks *stacks = call_stacks_new(
		&(struct call_stacks_options){ .listen = call_tree_listen, .listener = &tree },
		error);
	int result = stacks ? write_tree(reading, &tree, stacks, error) : -1;

	call_tree_release(&tree);
	return result;
}
