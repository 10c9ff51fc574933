/* SPDX-License-Identifier: Apache-2.0 */
/* The service's messages: to the journal under systemd, and otherwise to standard error. */
#pragma once

#include <syslog.h>

#include "common/format/manifest.h"

/* @event is the journal's CSTRACE_EVENT. Each property of @facts becomes a CSTRACE_ field too. */
PRINTF_LIKE(4, 5)
void log_facts(int priority, const char *event, const struct manifest *facts, const char *format,
	       ...);
#define log_event(priority, event, ...) log_facts(priority, event, NULL, __VA_ARGS__)
/* Says "@outcome: message; hint". */
void log_error(int priority, const char *event, const char *outcome, const struct cst_error *error);

/* "message; hint", as a new string. */
char *error_to_text(const struct cst_error *error);
