/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/functions.h"

#include <inttypes.h>
#include <string.h>

struct cst_function_set *find_functions(const struct reading *reading, const char *pattern,
					struct cst_error **error)
{
	struct cst_function_set *set = cst_function_set_new(reading->capture, pattern, error);
	const struct cst_function_match *first = set ? cst_function_set_get(set, 0) : NULL, *other;

	for (size_t i = 1; first && (other = cst_function_set_get(set, i)); i++) {
		const char *name = cst_image_name(first->image);

		if (strcmp(cst_image_path(other->image), cst_image_path(first->image)) == 0)
			continue;
		say("'%s' matches in several images, such as %s and %s; write '%s@%s' to choose "
		    "one",
		    pattern, name, cst_image_name(other->image), pattern, name);
		break;
	}
	return set;
}

int function_never_ran(const char *pattern, const char *where, struct cst_error **error)
{
	error_set(error, CST_ERROR_EMPTY, "no function named '%s' ran in %s", pattern, where);
	return error_hint(error, "'cstrace report' lists those that did; an inlined function "
				 "counts as part of its caller");
}

int function_never_called(const char *pattern, struct cst_error **error)
{
	error_set(error, CST_ERROR_EMPTY, "the trace shows no call of '%s'", pattern);
	return error_hint(
		error,
		"'cstrace report' lists the calls that it shows; an inlined function has none");
}

static void show_progress(void *terminal, double share)
{
	if (terminal && terminal_is_due(terminal))
		terminal_update(terminal, share);
}

int open_index(struct reading *reading, struct cst_error **error)
{
	struct cst_index_options options = { sizeof(options), reading->options->decoder.jobs,
					     .show_progress = show_progress,
					     .context = reading->terminal };

	reading->index = reading->index ?: cst_index_open(reading->capture, &options, error);
	if (reading->terminal)
		terminal_clear_progress(reading->terminal);
	return reading->index ? 0 : -1;
}

int find_call(struct reading *reading, uint64_t number, struct cst_error **error)
{
	const char *pattern = reading->options->function;
	uint64_t count;

	if (open_index(reading, error) < 0)
		return -1;
	count = cst_index_count_calls(reading->index, reading->functions);
	if (!count)
		return function_never_called(pattern, error);
	if (number > count && number < CST_SLOWEST_CALL) {
		error_set(error, CST_ERROR_EMPTY,
			  "there is no call %" PRIu64 " of '%s': the trace shows %" PRIu64, number,
			  pattern, count);
		return error_hint(error,
				  "give --call a number from 1 to %" PRIu64 ", last or slowest",
				  count);
	}
	reading->call = cst_index_find_call(reading->index, reading->functions, number, error);
	if (reading->call && number >= CST_SLOWEST_CALL)
		say("the %s call of %s is number %" PRIu64 " of %" PRIu64,
		    number == CST_LAST_CALL ? "last" : "slowest", pattern, reading->call->number,
		    count);
	if (reading->call && !reading->call->has_returned)
		say("call %" PRIu64 " of %s does not return within the trace",
		    reading->call->number, pattern);
	return reading->call ? 0 : -1;
}
