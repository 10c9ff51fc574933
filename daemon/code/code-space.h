/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The executable memory of one program that makes or patches code.
 *
 * Memory that cannot be written changes only with a report, so one look gives its bytes until the
 * next report. Writable memory is looked at again and again, and a word that differs between two
 * looks is unknown for the time between them.
 */
#pragma once

#include "daemon/code/code-pages.h"
#include "daemon/code/memory.h"

struct code_space {
	struct process_memory memory;
	int anchor; /* or -1 */
	ARRAY(struct code_region) regions; /* in order of address */
	struct code_pages pages;
};

/* @tid is a living thread of @pid. */
struct code_space code_space_open(pid_t pid, pid_t tid);
/* Takes the last look at a program that stopped before @time_ns, and closes. */
void code_space_end(struct code_space *space, uint64_t time_ns);
/* Lets go of the process, and keeps the log. */
void code_space_close(struct code_space *space);

bool code_space_overlaps(const struct code_space *space, uint64_t start, uint64_t end);
bool code_space_is_writable(const struct code_space *space);

/* Takes a mapping that was made or given a new protection at @time_ns, and reads it. */
void code_space_map(struct code_space *space, struct code_region region, uint64_t time_ns);
/* What was just read there cannot be trusted, and is unknown from @time_ns on. */
void code_space_distrust(struct code_space *space, uint64_t start, uint64_t end, uint64_t time_ns);
/* Reads the writable regions. What it finds is dated @latest, if that has passed. */
void code_space_look(struct code_space *space, uint64_t latest);
/* Starts the space of a child from its parent's. */
void code_space_inherit(struct code_space *child, const struct code_space *parent,
			uint64_t time_ns);
/* Drops the log, so that all code before this moment is unknown. */
void code_space_forget_past(struct code_space *space);
