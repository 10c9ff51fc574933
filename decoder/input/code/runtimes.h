/* SPDX-License-Identifier: Apache-2.0 */
/* What JIT compilers say of their own code, in jitdump files and perf maps. */
#pragma once

#include "decoder/input/capture.h"

/* Maps each function of the capture's jitdumps, and gives anonymous code its names. */
int runtimes_read(struct cst_capture *capture, struct cst_error **error);
/*
 * For a perf.data file at @path, which holds neither kind of file: adds those beside it as images.
 * With @is_local it was made on this machine, so they are also looked for where they were written.
 */
int runtimes_find_beside(struct cst_capture *capture, const char *path, bool is_local,
			 struct cst_error **error);

/* jit-loads.c */
/* Appends a mapping to @maps for each function in image @index, a jitdump of process @pid. */
int jit_loads_map(struct cst_capture *capture, uint32_t index, int32_t pid, history_log *maps,
		  struct cst_error **error);
/* Has those @maps prevail over what the code log had only guessed. */
int jit_loads_overrule(struct cst_capture *capture, const history_log *maps,
		       struct cst_error **error);
