/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include <stddef.h>

#include <cstrace/record.h>

enum { SYSTEM_CALL_BLOCKS = 4 };

/*
 * Such as "syscall:write", where A64 code shows which of Linux's numbers it uses, and otherwise
 * "syscall". The first block makes the call. The others made the calls beneath it, innermost first.
 */
const char *system_call_name(const struct cst_block *const *blocks, size_t count);
