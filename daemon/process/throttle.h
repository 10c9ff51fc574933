/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Holds a program back for as long as a slow disk needs, and lets the rest of the machine run. Its
 * processes move to a control group just below their own, which then gets almost no CPU time. That
 * takes milliseconds to bite, so it is of no use for a drain. A helper process makes the group, and
 * removes it when the recorder has done or has died.
 */
#pragma once

#include "daemon/process/cgroup.h"

struct throttle;

/* Moves those of @pids that share the first one's group. NULL if that has no cpu controller. */
struct throttle *throttle_new(const pid_list *pids);
/* Waits until the processes are back where they were. Accepts NULL. */
void throttle_free(struct throttle *throttle);
/* False if the helper is not ready yet, or has failed. */
bool throttle_set(struct throttle *throttle, bool is_on);
