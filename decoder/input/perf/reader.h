/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What the files of this folder share. One pass over the records gathers everything but the trace
 * itself, which is stepped over; the capture is then built from what was gathered.
 */
#pragma once

#include "common/format/perf-records.h"
#include "common/util/hash-map.h"
#include "decoder/image/build-id.h"
#include "decoder/input/capture.h"

enum {
	MAX_ATTRIBUTES = 1 << 16,
	MAX_EVENT_IDS = 1 << 22,
	MAX_FEATURE_BYTES = 256 << 20,
	MAX_MAPPED_FILES = 1 << 20,
	MAX_HISTORY_EVENTS = 1 << 23,
	MAX_SLICES = 1 << 24,
	MAX_RINGS = 1 << 16,
	/* All that is compressed may unpack to this much, plus a multiple of the file's size. */
	FREE_UNPACKED_BYTES = 256 << 20,
	MAX_PACKING_RATIO = 1000,
};

/* One perf event. */
struct attribute {
	uint32_t type;
	uint64_t config, config2;
	uint64_t trailer_fields; /* of its sample_type; none without sample_id_all */
	bool starts_at_exec, has_own_clock;
	bool has_monotonic_clock; /* as a jitdump has */
};

struct cpu_unit {
	int32_t cpu;
	struct cst_unit unit;
	bool counts_kernel_time;
};

struct hardware_id {
	int32_t cpu; /* -1 where the record does not say */
	uint8_t trace_id;
	uint32_t sink; /* a hash of its name; 0 before IDs were given out for each sink */
	uint16_t source;
};

/* A piece of a ring's endless byte stream, as the recorder saved it. */
struct payload {
	uint64_t position;
	struct extent extent;
};

/* The AUX buffer of one CPU or one thread. */
struct ring {
	ARRAY(struct payload) payloads;
	int32_t cpu, tid; /* the CPU is -1 for a thread's ring; the thread is -1 if CPU-wide */
	bool is_raw, has_slices;
	bool is_disordered; /* its positions go backwards, so slices cannot be told apart */

	/* How far its trace has been made into fragments. */
	size_t next_payload;
	uint64_t position, time_ns;
	bool lost_older_trace;
};

/* One run of the hardware, from an AUX record; or, with no size, a loss. */
struct slice {
	uint64_t position, size, time_ns;
	uint32_t order;
	int32_t tid, cpu;
	uint32_t flags; /* enum perf_aux_flag */
};

struct mapped_file {
	char *path;
	char *build_id; /* if the mapping itself gave one */
	uint64_t device, inode; /* 0 if its mappings lack them, or differ */
};

struct perf_reader {
	struct cst_capture *capture;
	const char *name;
	int fd;
	uint64_t file_size;
	time_t written_at;
	bool is_simpleperf, has_branch_list, is_64bit;
	bool ends_early; /* records are missing from the end */
	uint64_t sample_count, lost_count;

	ARRAY(struct attribute) attributes;
	struct hash_map attribute_of_id;
	/* Without times, a moment is a count of the kernel's records. */
	bool lacks_times;
	uint64_t record_count;
	ARRAY(uint64_t) rounds; /* the moments at which the recorder had read every ring */

	struct unpacker *unpacker;
	uint64_t unpacked_bytes;

	uint32_t trace_kind; /* of AUXTRACE_INFO, or 0 */
	uint32_t pmu_type;
	bool is_snapshot;
	ARRAY(struct cpu_unit) units;
	ARRAY(struct hardware_id) hardware_ids;
	struct hash_map seen_ids, buffers;

	ARRAY(struct ring) rings;
	struct hash_map ring_indexes;
	bool has_thread_rings;
	size_t payload_count;
	ARRAY(struct slice) slices;
	uint64_t missing_bytes; /* that AUX records describe and no payload holds */

	ARRAY(struct mapped_file) files; /* until the end, the history's images index these */
	struct hash_map file_indexes;
	struct hash_map build_ids; /* by path, as text; empty for a path that has several */
	history_log kernel_maps;
	struct hash_map process_of_thread;
	uint64_t first_start, first_exec; /* moments; UINT64_MAX for none */
	int32_t first_exec_pid;
	int32_t only_tid; /* the one thread that was traced, or TID_UNKNOWN */
};

static inline int perf_refuse_excess(const char *what, uint64_t limit, struct cst_error **error)
{
	error_set(error, CST_ERROR_LIMIT, "it has more than the limit of %llu %s",
		  (unsigned long long)limit, what);
	return error_hint(error, "record for a shorter time, or fewer processes");
}

/* header.c: reads the whole file, passing on each part. */
int perf_read_file(struct perf_reader *reader, struct cst_error **error);

/* records.c */
int perf_read_section(struct perf_reader *reader, uint64_t offset, uint64_t end,
		      struct cst_error **error);

/* attributes.c */
int perf_add_attribute(struct perf_reader *reader, struct span attribute, struct span ids,
		       struct cst_error **error);
/* Moves the end of @record's body into its trailer. */
void perf_split_trailer(struct perf_reader *reader, struct perf_record *record);
/* The cs_etm event; all zeros if the file does not describe it. */
struct attribute perf_trace_attribute(const struct perf_reader *reader);

/* features.c */
bool perf_wants_feature(uint64_t feature);
int perf_take_feature(struct perf_reader *reader, uint64_t feature, struct span data,
		      struct cst_error **error);

/* units.c */
enum { TRACE_KIND_CORESIGHT = 3 };
int perf_take_trace_info(struct perf_reader *reader, struct span info, struct cst_error **error);
void perf_take_clock(struct perf_reader *reader, struct span conversion);
/* Once every record is in: corrects the registers, and decides whether the clock applies. */
void perf_settle_units(struct perf_reader *reader);

/* routes.c */
int perf_take_hardware_id(struct perf_reader *reader, const struct perf_record *record,
			  struct cst_error **error);
int perf_add_sources(struct perf_reader *reader, struct cst_error **error);
/* The buffer of trace that was collected on @cpu, which may be -1. */
int perf_buffer_of(struct perf_reader *reader, int32_t cpu, bool is_raw, struct cst_error **error);
/* Whether all the trace in that buffer is known to have passed through one sink. */
bool perf_buffer_is_one_sink(const struct perf_reader *reader, uint32_t buffer);

/* rings.c */
int perf_take_payload(struct perf_reader *reader, struct span header, struct extent extent,
		      struct cst_error **error);
/* For AUX and LOST records. */
int perf_take_slice(struct perf_reader *reader, const struct perf_record *record,
		    struct cst_error **error);
/* Makes the ring if it has no payload. It moves at the next call. */
struct ring *perf_ring_of(struct perf_reader *reader, int32_t cpu, int32_t tid,
			  struct cst_error **error);
/* Once every record is in: puts slices in order, and checks that each ring's positions rise. */
int perf_settle_rings(struct perf_reader *reader, struct cst_error **error);

/* fragments.c */
int perf_add_fragments(struct perf_reader *reader, struct cst_error **error);

/* threads.c */
int perf_add_event(struct perf_reader *reader, history_log *log, const struct history_event *event,
		   struct cst_error **error);
int perf_take_thread_record(struct perf_reader *reader, const struct perf_record *record,
			    struct cst_error **error);

/* mappings.c */
int perf_take_mapping(struct perf_reader *reader, const struct perf_record *record,
		      struct cst_error **error);
int perf_take_build_id(struct perf_reader *reader, uint16_t misc, struct span entry,
		       struct cst_error **error);
/* Makes an image of @description, with the build ID that the file gives for its path. */
int perf_add_image(struct perf_reader *reader, struct image_description description,
		   struct cst_error **error);
/* Gives each mapping of the history its image. */
int perf_settle_mappings(struct perf_reader *reader, struct cst_error **error);

/* kernel.c */
int perf_map_kernel(struct perf_reader *reader, const char *directory, struct cst_error **error);
