/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include <cstrace/record.h>

/*
 * Such as "syscall:write", for A64 code that ends by loading a number of Linux's and making the
 * call. Otherwise "syscall".
 */
const char *system_call_name(const struct cst_block *block);
