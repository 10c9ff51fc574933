/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The jitdump and the perf map of one process. Anyone can put a file in /tmp, so one counts only if
 * it is a plain file that belongs to the owner of the process, and is no older than the process.
 */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "decoder/image/maps.h"

struct runtime_files {
	int jitdump, perf_map; /* or -1 */
	int tmp; /* the process's own /tmp, until the map has been found; or -1 */
	pid_t inner_pid; /* as the process knows itself */
	uid_t owner;
	time_t birth;
};

/* @tid is a living thread of the process. */
struct runtime_files runtime_files_open(pid_t tid);
/* A runtime announces its jitdump by mapping it. */
void runtime_files_take_jitdump(struct runtime_files *files, pid_t tid,
				const struct maps_line *mapping);
void runtime_files_find_map(struct runtime_files *files);
/* The process has ended, so no file is still to come. */
void runtime_files_end(struct runtime_files *files);
void runtime_files_close(struct runtime_files *files);
