/* SPDX-License-Identifier: Apache-2.0 */
/* The fuzz targets. They run in a folder that seeds.py has furnished, and write their input there.
 */
#pragma once

#include <cstrace/record.h>
#include <cstrace/unit.h>

#include "common/util/error.h"

struct input {
	const uint8_t *bytes;
	size_t size;
};

void fuzz_protocol(enum cst_protocol protocol, struct input input);
void fuzz_frames(struct input input);
void fuzz_snapshot(struct input input);
void fuzz_trace_dump(struct input input);
void fuzz_manifest(struct input input);
void fuzz_perf_data(struct input input);
void fuzz_code_log(struct input input);
void fuzz_jitdump(struct input input);
void fuzz_perf_map(struct input input);
void fuzz_elf(struct input input);
void fuzz_dwarf(struct input input);
void fuzz_device_tree(struct input input);
void fuzz_filters(struct input input);
void fuzz_configuration(struct input input);
void fuzz_gdb_remote(struct input input);

/* A broken promise is a finding, as a crash is. */
#define expect(condition) ((condition) ? (void)0 : fuzz_fail(#condition))
__attribute__((noreturn)) void fuzz_fail(const char *condition);

/* Moves the first bytes of @input to @value. False if there are too few. */
bool input_take(struct input *input, void *value, size_t size);
void input_save(struct input input, const char *path);
/* Expects a message with every failure, and frees it. Returns @is_done. */
bool succeeded(bool is_done, struct cst_error **error);
/* Reads all that a record points to. @block is a range's. */
uint64_t record_digest(const struct cst_record *record, const struct cst_block *block);
