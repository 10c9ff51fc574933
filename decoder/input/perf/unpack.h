/* SPDX-License-Identifier: Apache-2.0 */
/* The zstd data in a perf.data file. */
#pragma once

#include "decoder/input/perf/reader.h"

/*
 * Continues the file's one stream of compressed records with the start of *@input, and moves that
 * on. Gives all that is unpacked and not yet used. Returns 1 while there may be more, 0 once
 * *@input is spent, or -1; the code for damaged data is CST_ERROR_BAD_INPUT.
 */
int unpack_records(struct perf_reader *reader, struct span *input, struct span *unused,
		   struct cst_error **error);
/* Notes that only the last @size bytes of those are still unused. */
void unpack_keep(struct unpacker *unpacker, size_t size);
/* Whether the stream stopped within a record. */
bool unpack_is_midway(const struct unpacker *unpacker);

/* Moves the payloads that simpleperf compressed into a temporary file. */
int unpack_payloads(struct perf_reader *reader, struct cst_error **error);

void unpacker_free(struct unpacker *unpacker);
