/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The registers that gdb is told of. Trace gives only the pc. One more, trace_frame, is no register
 * of the core: it names a frame of the traced stack, for the unwinder in extension.py.
 */
#pragma once

#include "cli/gdb/core-file.h"

struct register_values {
	bool is_64bit;
	uint64_t pc, frame;
	const struct core_thread *real; /* or NULL */
};

void registers_describe(FILE *out, bool is_64bit);
/* All of them, as the reply to 'g'. */
void registers_write_all(FILE *out, const struct register_values *values);
/* Those that a stop reply carries, so that gdb need not ask. */
void registers_write_known(FILE *out, const struct register_values *values);
