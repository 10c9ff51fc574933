/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What each traced process has mapped, and when. Every process has a whole log of its own, so any
 * can be left out of a capture or forgotten. An event's image is the ID of a code file.
 */
#pragma once

#include "common/format/history.h"
#include "daemon/process/code-files.h"

struct tracked_process {
	pid_t pid;
	history_log log;
	size_t inherited; /* how many events after the first only repeat the parent's mappings */
	history_log mappings; /* the present ones, which do not overlap */
	struct hash_map threads; /* the living ones, each with the index in @log of its name */
	uint64_t death; /* 0 while it lives */
};

/* A thread has put new code where trace so far may have meant other code, or has moved a filter. */
struct code_change {
	pid_t pid, tid;
	uint64_t time_ns;
	bool moves_filter;
};

/* A zeroed one is empty. */
struct process_tracker {
	ARRAY(struct tracked_process *) processes;
	struct hash_map by_pid; /* the living ones */
	struct code_files files;
	ARRAY(struct code_change) changes; /* one for each thread; the caller removes them */
	uint64_t last_change;
	size_t event_count, dead_count;
	/* May be NULL. Told of each new mapping; true if that moves a filter. */
	bool (*on_mapping)(void *context, const struct history_event *event, const char *path);
	void *context;
};

/* Takes any kind of event but an unmapping, in order of time. False when memory runs out. */
bool process_tracker_add(struct process_tracker *tracker, const struct history_event *event);
/* Opens the file, and adds a HISTORY_MAP. */
bool process_tracker_add_mapping(struct process_tracker *tracker, pid_t pid, pid_t tid,
				 uint64_t time_ns, const struct maps_line *mapping);

/* Dates a change, and all that its thread mapped since, at @time_ns: none of it ran before. */
void process_tracker_postpone(struct process_tracker *tracker, const struct code_change *change,
			      uint64_t time_ns);

/* The living process with this ID, or NULL. */
struct tracked_process *process_tracker_find(const struct process_tracker *tracker, pid_t pid);
/* Stops following a process that may live on. */
void process_tracker_end(struct process_tracker *tracker, pid_t pid, uint64_t time_ns);
/* Forgets processes that died before @time_ns, and all but the last @kept to die after it. */
void process_tracker_forget_dead(struct process_tracker *tracker, uint64_t time_ns, size_t kept);
/* Forgets everything but the present. False when memory runs out. */
bool process_tracker_forget_past(struct process_tracker *tracker);
void process_tracker_forget_all(struct process_tracker *tracker);
void process_tracker_free(struct process_tracker *tracker);
