/* SPDX-License-Identifier: Apache-2.0 */
/* A version 2 control group, with those below it. It may be removed and made again. */
#pragma once

#include "daemon/process/procfs.h"

struct cgroup {
	char *directory;
	const char *path; /* the end of @directory, as /proc shows it; empty for the root */
};

/* These fail with ESRCH if the group does not exist now. */

/* @path is a directory, or a path from the root of the hierarchy. */
int cgroup_find(struct cgroup *cgroup, const char *path, struct cst_error **error);
/* That of a running systemd unit. A name without a type is a service's. */
int cgroup_find_unit(struct cgroup *cgroup, const char *name, struct cst_error **error);
/* The group that a process is in. */
int cgroup_find_process(struct cgroup *cgroup, pid_t pid, struct cst_error **error);
void cgroup_free(struct cgroup *cgroup);

/* Appends its processes to @pids. False when memory runs out. */
bool cgroup_list(const struct cgroup *cgroup, pid_list *pids);
/* 1 or 0, or -1 if the process has gone. */
int cgroup_has(const struct cgroup *cgroup, pid_t pid);
