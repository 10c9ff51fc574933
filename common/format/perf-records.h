/* SPDX-License-Identifier: Apache-2.0 */
/*
 * perf's records, as the kernel gives them to the recorder and as a perf.data file holds them. We
 * define their numbers ourselves, because a host's headers may be older than the traced kernel.
 */
#pragma once

#include "common/format/history.h"
#include "common/util/span.h"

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
	RECORD_SWITCH = 14,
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
	MISC_SWITCH_OUT = 1 << 13,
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

/* A COMM, FORK, EXIT or ITRACE_START record. The last is a HISTORY_NAME without a name. */
struct thread_record {
	struct history_event event; /* the parent of a fork is the process that forked */
	int32_t parent_tid; /* the thread that forked */
};

/* An MMAP or MMAP2 record. What an MMAP lacks is zero. */
struct mapping_record {
	struct history_event event; /* without its image */
	struct span path, build_id;
	uint32_t protection, flags;
	uint32_t major, minor; /* a record has these and the inode, or else a build ID */
	uint64_t inode;
};

/* One run of the hardware, as a part of its ring's endless stream of bytes. */
struct aux_record {
	uint64_t position, size;
	uint32_t flags; /* enum perf_aux_flag */
};

/* The trace ID that the driver gave to the unit of the record's CPU. */
struct hardware_id_record {
	uint8_t major_version; /* the other fields are those of version 0 */
	uint8_t trace_id;
	uint32_t sink; /* a hash of its name, or 0 from a kernel whose IDs are the same in all sinks
			*/
};

struct thread_record perf_parse_thread(const struct perf_record *record);
struct mapping_record perf_parse_mapping(const struct perf_record *record);
struct aux_record perf_parse_aux(const struct perf_record *record);
struct hardware_id_record perf_parse_hardware_id(const struct perf_record *record);
/* The number of records that a LOST record stands for. */
uint64_t perf_parse_lost(const struct perf_record *record);
