/* SPDX-License-Identifier: Apache-2.0 */
/* Words for a fatal signal. The numbers are those of Linux on Arm, whatever the host's are. */
#pragma once

#include "common/format/history.h"

/* Such as "SIGSEGV", or NULL. */
const char *signal_name(int number);
/* Whether the signal's default action is to dump core. Only such a death counts as a crash. */
bool signal_is_crash(int number);
/* One sentence, as a new string. @program names the process, and may be NULL. */
char *crash_describe(const struct crash *crash, const char *program);
/* The last name that @history gives to the process, or NULL. */
const char *crash_find_program(const struct crash *crash, const history_log *history);
