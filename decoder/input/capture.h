/* SPDX-License-Identifier: Apache-2.0 */
/* What every reader produces: sources, fragments of trace, and the history of address spaces. */
#pragma once

#include <cstrace/capture.h>

#include "common/format/manifest.h"
#include "decoder/flow/thread-context.h"
#include "decoder/input/code/changes.h"

enum { MAX_WARNINGS = 100 };

#define DAMAGED_FRAMES "the frames slipped or are damaged here"

struct source {
	struct cst_source public; /* owns its name */
	bool is_selected;
	char idle_name[24]; /* empty unless it traces a CPU of a Linux whose kernel is mapped */
	/* The capture's table, unless this source has mappings of its own (PID_OF_SOURCE). */
	struct process_table *processes;
	history_log own_history;
};

/* A sink, or any other stream in which a trace ID means one source. */
struct buffer {
	char *name;
	enum cst_framing framing; /* never CST_FRAMING_AUTO */
	ARRAY(uint16_t)
	sources; /* just one with CST_FRAMING_NONE; a source can be in many buffers */
};

/* Bytes of an open file. They are read on demand, never held in memory whole. */
struct extent {
	int fd;
	uint64_t offset, size;
};

/* One unbroken run of trace. Decoding starts afresh in each. It can be empty, to mark a loss. */
struct fragment {
	uint32_t buffer;
	uint32_t first_extent, extent_count; /* its bytes are these, joined */
	uint64_t size;
	struct window window; /* all of its instructions ran within this */
	int32_t tid; /* whose trace it is where the trace does not say, or TID_UNKNOWN */
	bool wrapped; /* trace was lost before it */
	bool follows_damage; /* that loss was of frames that slipped or were damaged */
	bool truncated; /* trace was lost after it */
};

struct cst_capture {
	const char *format;
	ARRAY(struct source) sources;
	ARRAY(struct buffer) buffers;
	ARRAY(struct fragment) fragments; /* in order of recording */
	ARRAY(struct extent) extents;
	ARRAY(int) descriptors; /* closed with the capture */

	struct image_set *images;
	history_log history; /* its image indexes are those of @images */
	bool has_mapped_options; /* it holds what --image, --maps and --vmlinux map */
	struct process_table *processes; /* made once the reader has finished */
	history_log shared_history; /* less the sources' own mappings, if there are any */
	struct code_changes changes;
	window_list pauses; /* while the recorder kept the traced program from running */
	struct crash crash;
	struct trigger_mark trigger;
	struct trace_clock clock;
	struct exec_marks exec_marks;
	int32_t main_pid; /* the traced command, or 0 */

	struct selection selection;
	ARRAY(struct manifest_filter) filters;
	ARRAY(struct manifest_filter) filtered_code; /* the address ranges, as parts of images */
	bool sampled;
	ARRAY(struct manifest_property) properties;
	ARRAY(char *) warnings;
	struct sequel *sequel; /* of a streamed capture, or NULL */
	char *why_empty; /* what the reader knows of why there are no trace bytes, or NULL */

	char *root; /* the capture's own file or directory with links resolved, or NULL */
	ARRAY(char *) files; /* those that the reader opened, which can lie anywhere */
	const char *outside_trace; /* the first of them with trace from outside @root, or NULL */
};

/* For readers. Each add returns the new index, or -1. */
struct cst_capture *capture_new(const struct cst_capture_options *options,
				struct cst_error **error);
int capture_add_source(struct cst_capture *capture, const char *name, const struct cst_unit *unit,
		       int32_t cpu, struct cst_error **error);
int capture_add_buffer(struct cst_capture *capture, const char *name, enum cst_framing framing,
		       struct cst_error **error);
int capture_route(struct cst_capture *capture, uint32_t buffer, uint16_t source,
		  struct cst_error **error);
/* Copies @fragment with no bytes; capture_add_extent() then adds to the last fragment. */
int capture_add_fragment(struct cst_capture *capture, const struct fragment *fragment,
			 struct cst_error **error);
int capture_add_extent(struct cst_capture *capture, struct extent extent, struct cst_error **error);
/* Takes @fd, and closes it even on failure. */
int capture_keep_descriptor(struct cst_capture *capture, int fd, struct cst_error **error);
int capture_note_file(struct cst_capture *capture, const char *path, bool has_trace,
		      struct cst_error **error);
PRINTF_LIKE(2, 3) void capture_warn(struct cst_capture *capture, const char *format, ...);
/* Applies the options' images and selection, and makes the process table. */
int capture_finish(struct cst_capture *capture, const struct cst_capture_options *options,
		   struct cst_error **error);

void capture_free(struct cst_capture *capture);
/* Whether the file at @path, with links resolved, lies within the capture. */
bool capture_holds(const struct cst_capture *capture, const char *path);
/* The first file that the capture reads, images among them, for which @test holds; or NULL. */
const char *capture_find_file(const struct cst_capture *capture,
			      bool (*test)(const char *file, const char *other), const char *other);

/* Reads @size bytes from @offset within @fragment. Thread-safe. */
int capture_read(const struct cst_capture *capture, const struct fragment *fragment,
		 uint64_t offset, void *bytes, size_t size, struct cst_error **error);
