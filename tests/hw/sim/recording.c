/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/hw/sim/recording.h"

void recording_try(struct recording *recording, const struct sim *sim, const char *options)
{
	const struct trace_path_options where = { .root = sim->root,
						  .program = "/proc/self/exe",
						  .hidden_thread = SIM_WATCHER_TID };
	cleanup_free char *copy = strdup(options);

	*recording = (struct recording){ 0 };
	for (char *rest = copy, *value; (value = strsep(&rest, ";"));) {
		const char *name = strsep(&value, "=");

		if (*name && request_set(&recording->request, name, value, &recording->error) < 0)
			return;
	}
	recording->trace_path = trace_path_open(&recording->request, &where, &recording->error);
}

const struct plan *recording_start(struct recording *recording, const struct sim *sim,
				   const char *options)
{
	recording_try(recording, sim, options);
	if (recording->trace_path &&
	    trace_path_plan(recording->trace_path)->backend == BACKEND_SYSFS)
		trace_path_start(recording->trace_path, &recording->error);
	if (recording->error)
		fail_msg("%s: %s", options, cst_error_message(recording->error));
	return trace_path_plan(recording->trace_path);
}

void recording_end(struct recording *recording)
{
	error_clear(&recording->error);
	if (trace_path_close(recording->trace_path, &recording->error) < 0)
		fail_msg("%s", cst_error_message(recording->error));
	request_free(&recording->request);
}

void assert_refused(const struct sim *sim, const char *options, const char *words)
{
	struct recording recording;

	recording_try(&recording, sim, options);
	assert_error_says(recording.error, words);
	assert_null(recording.trace_path);
	recording_end(&recording);
}

bool plan_notes_say(const struct plan *plan, const char *words)
{
	array_for_each(note, &plan->notes)
		if (strstr(*note, words))
			return true;
	return false;
}
