/* SPDX-License-Identifier: Apache-2.0 */
/* A capture: trace bytes, with the registers, mappings and code that they need. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cstrace/error.h>
#include <cstrace/image.h>
#include <cstrace/unit.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Once open it may serve several decoders, on any threads. It must outlive them. */
struct cst_capture;

struct cst_image_option {
	const char *path;
	bool has_address;
	uint64_t address; /* the load bias of an ELF file; the start of anything else */
};

#define CST_MAX_STREAMED_SOURCES 128

struct cst_trace_id_option {
	uint8_t trace_id;
	enum cst_protocol protocol; /* CST_PROTOCOL_UNKNOWN stands for that of the unit */
};

/* Zero it and set @size to its sizeof, which lets later versions add members. */
struct cst_capture_options {
	size_t size;

	const struct cst_image_option *images;
	size_t image_count;
	const char *const *image_dirs; /* searched by build ID, then by name */
	size_t image_dir_count;
	const char *maps; /* a saved /proc/PID/maps */
	const char *symfs; /* a copy of the traced machine's root */
	const char *vmlinux;

	/* For raw buffers, which describe nothing themselves. */
	const struct cst_unit *unit;
	bool has_trace_id; /* read only the unit's own ID, not every one that is found */
	enum cst_framing framing;

	/* What to decode. An empty list selects everything. */
	const int32_t *pids, *tids, *cpus;
	size_t pid_count, tid_count, cpu_count;
	uint64_t time_begin, time_end; /* in the units of cst_capture_time(); an end of 0 is none */

	/* What a probe collected from the TPIU, for a recording that has all but the trace. */
	const char *trace_file;
	/* Like an image option, but tried after every other place, and it maps nothing itself. */
	const char *spare_image;

	/* More for raw buffers. Whatever is not stated is found from the trace and the images. */
	const char *core_type; /* such as "cortex-m7"; @unit may then be NULL, or lack a protocol */
	/* By enum cst_register: the registers of @unit that hold even where they are the typical
	 * ones. */
	uint32_t stated_registers;
	bool has_first_byte;
	uint64_t first_byte; /* where the first frame starts, or with no frames the first packet */
	const struct cst_trace_id_option *trace_ids; /* read only these */
	size_t trace_id_count;
	/*
	 * One decoder or packet reader will read the capture, once and from the start. A raw buffer
	 * then opens without being read through: a pipe is decoded as it arrives, and sources and
	 * warnings can be added during any read, up to CST_MAX_STREAMED_SOURCES. Pointers to
	 * sources stay valid.
	 */
	bool is_streamed;
	bool follows; /* with that: wait at the end of a raw file for it to grow */
};

struct cst_source {
	const char *name;
	struct cst_unit unit;
	uint8_t trace_id;
	int32_t cpu; /* -1 if unknown */
};

/*
 * Opens a snapshot directory, a perf.data file or directory, or a raw buffer; the content
 * decides. "-" is standard input. @options may be NULL, and need not outlive the call.
 */
struct cst_capture *cst_capture_open(const char *path, const struct cst_capture_options *options,
				     struct cst_error **error);
void cst_capture_free(struct cst_capture *capture);

/*
 * Writes any input as a self-contained capture directory, without decoding it. @options are those
 * that it was opened with. Each image that is left out adds a warning, so nothing else may be using
 * @capture. Fails with CST_ERROR_EMPTY if there are no trace bytes.
 */
int cst_capture_save(struct cst_capture *capture, const struct cst_capture_options *options,
		     const char *path, struct cst_error **error);

/* "snapshot", "perf.data" or "raw". */
const char *cst_capture_format(const struct cst_capture *capture);
uint64_t cst_capture_trace_bytes(const struct cst_capture *capture);
size_t cst_capture_fragment_count(const struct cst_capture *capture);

/* Each of these gives NULL for an index past the end. */
const struct cst_source *cst_capture_source(const struct cst_capture *capture, size_t index);
const struct cst_image *cst_capture_image(const struct cst_capture *capture, size_t index);
/* The files on this host that the capture reads, apart from those of its images. */
const char *cst_capture_file(const struct cst_capture *capture, size_t index);
/* What was wrong with the files but did not stop them from opening. */
const char *cst_capture_warning(const struct cst_capture *capture, size_t index);
/* What the recorder noted, such as the command, the board and the trigger. Gives the name. */
const char *cst_capture_property(const struct cst_capture *capture, size_t index,
				 const char **value);

size_t cst_capture_source_count(const struct cst_capture *capture);
/* Whether an address filter, or tracing in short windows, left code out on purpose. */
bool cst_capture_is_filtered(const struct cst_capture *capture);
bool cst_capture_is_sampled(const struct cst_capture *capture);
/* False if a filter kept the code at @offset from being traced. */
bool cst_capture_covers(const struct cst_capture *capture, const struct cst_image *image,
			uint64_t offset);

/* Whether it is streamed from a pipe or a growing file, so that a read can wait for trace. */
bool cst_capture_is_live(const struct cst_capture *capture);
/* False if no source can have written a timestamp. */
bool cst_capture_has_timestamps(const struct cst_capture *capture);
/* Whether timestamps convert to nanoseconds of the traced kernel's clock. */
bool cst_capture_has_clock(const struct cst_capture *capture);
/* Converts a timestamp; without a clock it stays in ticks. */
uint64_t cst_capture_time(const struct cst_capture *capture, uint64_t timestamp);

#ifdef __cplusplus
}
#endif
