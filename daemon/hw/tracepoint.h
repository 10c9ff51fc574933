/* SPDX-License-Identifier: Apache-2.0 */
/* The kernel's tracepoints, as perf events need them described. */
#pragma once

#include <stdbool.h>

#include "common/util/error.h"

/* The description of @name, such as "signal/signal_deliver", as a new string; and its perf ID. */
char *tracepoint_format(const char *name, unsigned int *id, struct cst_error **error);
/* Where in the tracepoint's record @field lies. Give it as " NAME;". */
bool tracepoint_offset(const char *format, const char *field, unsigned int *offset);
