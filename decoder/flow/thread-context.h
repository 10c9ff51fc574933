/* SPDX-License-Identifier: Apache-2.0 */
/* Who runs on a core at a moment, in which address space, and whether the user asked to see it. */
#pragma once

#include "decoder/process/exec-marks.h"
#include "decoder/process/process-table.h"

struct selection {
	ARRAY(int32_t) pids, tids; /* empty for all */
	uint64_t time_begin, time_end; /* in the units of cst_capture_time(); an end of 0 is none */
	bool only_known_threads;
};

/* What a capture knows of one fragment of one source. */
struct fragment_context {
	struct process_table *processes; /* NULL outside a capture, and then so are the others */
	const struct selection *selection;
	const struct trace_clock *clock;
	struct window window;
	int32_t tid; /* where the trace does not say */
	const char *idle_name; /* of thread 0, which every CPU of a Linux has; or NULL */
	const struct exec_marks *exec_marks; /* NULL unless they cover @stream */
	uint64_t stream;
};

enum time_quality {
	TIME_UNKNOWN,
	TIME_PASSED, /* the core has been untraced since, for who knows how long */
	TIME_EXACT,
};

struct thread_context {
	const struct address_space *space;
	const char *name;
	uint64_t valid_until; /* for the same thread, look again from this moment on */
	int32_t pid, tid;
	uint32_t execs;
	uint32_t is_hidden;
};

int thread_context_find(const struct fragment_context *fragment, int32_t tid, uint64_t time,
			enum time_quality quality, struct thread_context *thread,
			struct cst_error **error);

/* Equal for the contexts of one thread, on whichever source. */
struct thread_key {
	uint64_t id;
	enum { KEY_TID, KEY_CONTEXT_ID, KEY_SOURCE, KEY_IDLE } kind;
};

/* Every CPU has an idle thread 0 of its own. A bare context ID still tells threads apart. */
static inline struct thread_key thread_key_of(const struct cst_context *context, uint16_t source)
{
	if (context->tid > 0)
		return (struct thread_key){ context->tid, KEY_TID };
	if (context->tid < 0 && context->core.has_context_id && context->core.context_id)
		return (struct thread_key){ context->core.context_id, KEY_CONTEXT_ID };
	return (struct thread_key){ source, context->tid ? KEY_SOURCE : KEY_IDLE };
}
