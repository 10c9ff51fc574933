/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/decode.h"
#include "cli/stacks.h"
#include "decoder/output/profile/call-tree.h"

static int write_tree(struct reading *reading, struct call_tree *tree, struct cst_stacks *stacks,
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
	return function_never_ran(reading, tree->last ? "that part of the trace" : "the trace",
				  error);
}

int decode_calls(struct reading *reading, void *context, struct cst_error **error)
{
	const struct decode_options *options = context;
	struct call_tree tree = { &reading->terminal->out, reading->functions,
				  .last = options->last };
	CLEANUP(cst_stacks_free)
	struct cst_stacks *stacks =
		stacks_new(NULL, call_tree_listen, &tree, CST_BLOCKS_NONE, error);
	int result = stacks ? write_tree(reading, &tree, stacks, error) : -1;

	call_tree_release(&tree);
	return result;
}
