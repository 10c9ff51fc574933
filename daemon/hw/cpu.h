/* SPDX-License-Identifier: Apache-2.0 */
/* CPUs: which are online, and keeping them powered. */
#pragma once

#include <sched.h>
#include <stdbool.h>

#include "common/util/error.h"

void cpu_read_online(int root, cpu_set_t *cpus);
bool cpu_is_online(int root, int cpu);
/* Parses a list such as "0,2-5". */
bool cpu_list_parse(const char *text, cpu_set_t *cpus);
/* The reverse: a new string, or NULL when memory runs out. */
char *cpu_list_format(const cpu_set_t *cpus);

/* Whether any idle state deeper than WFI is enabled for @cpu. */
bool cpu_has_deep_idle(int root, int cpu);
/* Keeps every CPU out of deep idle until the descriptor that this returns is closed. */
int cpu_hold_awake(int root, struct cst_error **error);
