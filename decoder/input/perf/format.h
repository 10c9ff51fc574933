/* SPDX-License-Identifier: Apache-2.0 */
/* The numbers of the perf.data format. They are ours to define: a host's headers may be older. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "common/util/bytes.h"

enum perf_record_type {
	RECORD_MMAP = 1,
	RECORD_LOST = 2,
	RECORD_COMM = 3,
	RECORD_EXIT = 4,
	RECORD_FORK = 7,
	RECORD_SAMPLE = 9,
	RECORD_MMAP2 = 10,
	RECORD_AUX = 11,
	RECORD_ITRACE_START = 12,
	RECORD_SWITCH_CPU_WIDE = 15,
	RECORD_HW_ID = 21,
	/* From here on the recorder wrote them, not the kernel, and they have no trailer. */
	RECORD_ATTRIBUTE = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_TIME_CONV = 79,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	RECORD_SIMPLEPERF = 32768, /* those above it keep the high half of their size in misc */
};

enum perf_feature {
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOST = 3,
	FEATURE_KERNEL = 4,
	FEATURE_VERSION = 5,
	FEATURE_MACHINE = 6,
	FEATURE_COMMAND = 11,
	FEATURE_SIMPLEPERF_META = 129,
	FEATURE_SIMPLEPERF_BRANCH_LIST = 133,
	FEATURE_SIMPLEPERF_MAPS = 134,
	FEATURE_COUNT = 256,
};

enum perf_misc {
	MISC_MODE_MASK = 7,
	MISC_GUEST_KERNEL = 4,
	MISC_GUEST_USER = 5,
	MISC_MMAP_DATA = 1 << 13,
	MISC_COMM_EXEC = 1 << 13,
	MISC_FORK_SYNTHESIZED = 1 << 13,
	MISC_MMAP_BUILD_ID = 1 << 14,
	MISC_BUILD_ID_SIZE = 1 << 15,
};

enum perf_aux_flag {
	AUX_TRUNCATED = 1 << 0,
	AUX_OVERWRITE = 1 << 1,
	AUX_PARTIAL = 1 << 2,
	AUX_COLLISION = 1 << 3,
	AUX_RAW = 1 << 8,
};

enum { RECORD_HEADER_SIZE = 8, PERF_BUILD_ID_SIZE = 20 };

/* Bytes in memory. A field past their end reads as zero, as one that an older writer lacked. */
struct span {
	const uint8_t *bytes;
	size_t size;
};

static inline struct span span_from(struct span span, uint64_t offset)
{
	return offset < span.size ? (struct span){ span.bytes + offset, span.size - offset }
				  : (struct span){ span.bytes, 0 };
}

static inline struct span span_first(struct span span, uint64_t size)
{
	return (struct span){ span.bytes, size < span.size ? size : span.size };
}

/* Up to the first NUL. */
static inline struct span span_text(struct span span)
{
	return span_first(span, strnlen((const char *)span.bytes, span.size));
}

static inline bool span_is(struct span span, const char *text)
{
	return span.size == strlen(text) && memcmp(span.bytes, text, span.size) == 0;
}

static inline uint32_t span_u32(struct span span, uint64_t offset)
{
	return span_from(span, offset).size >= 4 ? load_le32(span.bytes + offset) : 0;
}

static inline uint64_t span_u64(struct span span, uint64_t offset)
{
	return span_from(span, offset).size >= 8 ? load_le64(span.bytes + offset) : 0;
}

/* What the kernel appends to each of its records. An ID that is absent is -1. */
struct trailer {
	uint64_t time_ns;
	int32_t pid, tid, cpu;
};

struct perf_record {
	uint32_t type;
	uint16_t misc;
	struct span body; /* without the header and the trailer */
	struct trailer trailer;
};

static inline bool record_is_of_guest(uint16_t misc)
{
	return (misc & MISC_MODE_MASK) == MISC_GUEST_KERNEL ||
	       (misc & MISC_MODE_MASK) == MISC_GUEST_USER;
}
