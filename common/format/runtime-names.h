/* SPDX-License-Identifier: Apache-2.0 */
/* The names of the files in which a JIT compiler describes its code. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PERF_MAP_NAME "perf-%d.map"
#define JITDUMP_NAME "jit-%d.dump"

static inline int32_t pid_in_name(const char *path, const char *prefix, const char *suffix)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	char *end;
	long pid;

	if (strncmp(name, prefix, strlen(prefix)) != 0)
		return 0;
	pid = strtol(name + strlen(prefix), &end, 10);
	return pid > 0 && pid < INT32_MAX && strcmp(end, suffix) == 0 ? (int32_t)pid : 0;
}

/* Each gives the process ID in the name, or 0 for any other file. */
static inline int32_t perf_map_pid(const char *path)
{
	return pid_in_name(path, "perf-", ".map");
}

static inline int32_t jitdump_pid(const char *path)
{
	return pid_in_name(path, "jit-", ".dump");
}
