/* SPDX-License-Identifier: Apache-2.0 */
/* Writes a perf.data file of instruction samples with branch stacks. */
#pragma once

#include <cstrace/image.h>

#include "common/util/array.h"
#include "common/util/hash-map.h"
#include "decoder/output/writer.h"

enum { SAMPLE_PERIOD = 1000, SAMPLE_BRANCHES = 64 };

/* As in the file: little-endian. */
struct branch_entry {
	uint64_t from, to, flags;
};

struct branch_sample {
	uint64_t address;
	int32_t pid, tid, cpu;
	const struct branch_entry *branches; /* newest first */
	size_t branch_count;
};

struct code_mapping {
	const struct cst_image *image;
	uint64_t address, size, offset;
};

/* Zero it and set @out. A failure sticks in @out. */
struct perf_writer {
	struct writer *out;
	bool is_stream; /* the header cannot be filled in afterwards, so this is perf's pipe form */
	bool has_kernel;
	uint64_t data_size, samples;
	struct writer build_ids;
	struct hash_map listed_ids; /* by the hashes of a path and its build ID */
};

int perf_writer_start(struct perf_writer *writer, struct cst_error **error);
void perf_writer_name(struct perf_writer *writer, int32_t pid, int32_t tid, const char *name);
void perf_writer_map(struct perf_writer *writer, int32_t pid, const struct code_mapping *mapping);
void perf_writer_sample(struct perf_writer *writer, const struct branch_sample *sample);
int perf_writer_finish(struct perf_writer *writer, struct cst_error **error);
void perf_writer_release(struct perf_writer *writer);
#define cleanup_perf_writer __attribute__((cleanup(perf_writer_release)))

static inline struct branch_entry branch_entry_of(uint64_t from, uint64_t to)
{
	const uint64_t predicted = 2;

	return (struct branch_entry){ htole64(from), htole64(to), htole64(predicted) };
}

static inline bool is_kernel_address(uint64_t address)
{
	return BIT(address, 63);
}
