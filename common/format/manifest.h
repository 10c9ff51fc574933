/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Everything that a capture directory says, apart from trace bytes and code. The registers go to
 * the Arm snapshot's ini files and the rest to cstrace.yaml. A zeroed manifest is empty, and it
 * owns its strings. File names are relative to the capture.
 */
#pragma once

#include <cstrace/unit.h>

#include "common/format/history.h"
#include "common/util/error.h"

#define SNAPSHOT_FILE "snapshot.ini"
#define MANIFEST_FILE "cstrace.yaml"
#define MANIFEST_VERSION 2

enum {
	MAX_SOURCES = 4096,
	MAX_BUFFERS = 4096,
	MAX_MANIFEST_ITEMS = 1 << 22, /* of each other list */
	MAX_MANIFEST_BYTES = 512 << 20,
};

struct manifest_source {
	char *name;
	int32_t cpu; /* -1 if unknown */
	struct cst_unit unit;
	uint32_t buffer;
};

/* A source has trace in this buffer too, besides its own. */
struct manifest_route {
	uint32_t source, buffer;
};

/* One sink's trace file, whose name ends in .bin. */
struct manifest_buffer {
	char *name;
	char *file;
	enum cst_framing framing;
};

/* One unbroken run of a sink. Decoding starts afresh in each. They are in order of recording. */
struct manifest_fragment {
	uint32_t buffer;
	uint64_t offset, size;
	struct window window; /* all of its instructions ran within this */
	int32_t tid; /* whose trace it is where the trace does not say, or TID_UNKNOWN */
	bool wrapped; /* trace was lost before it */
	bool truncated; /* trace was lost after it */
};

struct manifest_image {
	char *path; /* on the traced machine */
	char *build_id; /* hexadecimal, or NULL */
	uint32_t checksum; /* of its code, where it has no build ID; or 0 */
	char *file; /* NULL if the capture does not hold the bytes */
	char *symbols; /* for raw kernel text: a file in the form of /proc/kallsyms, or NULL */
	uint64_t address; /* for raw kernel text: where its first byte was */
};

enum manifest_filter_kind { FILTER_INCLUDE, FILTER_EXCLUDE, FILTER_START, FILTER_STOP };

struct manifest_filter {
	enum manifest_filter_kind kind;
	int32_t image; /* -1 if @offset is a plain address */
	uint64_t offset, size;
};

/* For people to read: command, board, kernel, back end, trigger and the like. */
struct manifest_property {
	char *name, *value;
};

struct manifest {
	ARRAY(struct manifest_source) sources;
	ARRAY(struct manifest_buffer) buffers;
	ARRAY(struct manifest_route) extra_routes;
	ARRAY(struct manifest_fragment) fragments;
	uint64_t tabled_fragments; /* how many more the fragment table holds */
	ARRAY(struct manifest_image) images;
	ARRAY(struct manifest_filter) filters;
	ARRAY(struct manifest_property) properties;
	history_log history;
	window_list pauses; /* while the recorder kept the traced program from running */
	struct crash crash;
	struct trigger_mark trigger;
	struct trace_clock clock;
	int32_t main_pid; /* whose last address space becomes the ini dumps; 0: the first */
	bool only_known_threads; /* trace of threads that the history lacks is not shown */
	bool sampled; /* traced in short windows */
};

/* Adds the property, or replaces its value. */
PRINTF_LIKE(4, 5)
int manifest_set_property(struct manifest *manifest, struct cst_error **error, const char *name,
			  const char *format, ...);
/* The property's value, or NULL. */
const char *manifest_property(const struct manifest *manifest, const char *name);
void manifest_free(struct manifest *manifest);

/* Writes what goes in cstrace.yaml. */
int manifest_write(const struct manifest *manifest, int fd, struct cst_error **error);
/*
 * Reads that into a zeroed @manifest, which must be freed even after a failure. Every index in it
 * is valid. Units, routes and trace files are left out: the ini files have those.
 */
int manifest_read(struct manifest *manifest, const char *path, struct cst_error **error);

/* The words for enums in the file. Each list ends with NULL. */
extern const char *const manifest_framing_names[];
extern const char *const manifest_filter_names[];
extern const char *const manifest_event_names[];

#define cleanup_manifest __attribute__((cleanup(manifest_free)))
