/* SPDX-License-Identifier: Apache-2.0 */
/* A history, sorted out by process and by thread. */
#pragma once

#include "common/util/error.h"
#include "common/util/hash-map.h"
#include "decoder/process/layout.h"

struct process {
	int32_t pid;
	ARRAY(struct layout *) layouts; /* the first, and one more for each exec */
};

struct thread_state {
	uint64_t time_ns;
	const struct process *process;
	const char *name;
	bool is_born, has_exited;
};

/* Every thread that had one ID. */
struct thread_states {
	ARRAY(struct thread_state) states; /* in order; never empty */
};

typedef ARRAY(const struct history_event *) switch_list;

struct replay {
	struct process *everyone; /* the mappings of PID_EVERY */
	ARRAY(struct process *) processes; /* without that one */
	struct hash_map by_pid; /* the latest process */
	struct hash_map threads; /* struct thread_states */
	struct hash_map names; /* by thread and hash */
	struct hash_map switches; /* a switch_list for each source that has any */
};

/* Fills a zeroed @replay. */
int replay_history(struct replay *replay, const history_log *history, struct cst_error **error);
void replay_free(struct replay *replay);
const struct thread_states *replay_thread(const struct replay *replay, int32_t tid);
