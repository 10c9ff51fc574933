/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The bytes and symbols of an image, found and read on first use. A set is filled by one thread;
 * after that every function is thread-safe.
 */
#pragma once

#include <cstrace/capture.h>
#include <cstrace/image.h>

#include "common/format/history.h"
#include "common/util/error.h"

/* The paths of images that have no bytes: anonymous memory, and code of which nothing is known. */
#define ANONYMOUS_IMAGE "//anon"

/* The images of one capture, and the places to look for their files. */
struct image_set;

struct image_description {
	const char *path; /* on the traced machine */
	const char *build_id; /* hexadecimal, or NULL */
	const char *file; /* the capture's own copy, as a path on this host; NULL to search */
	const char *symbols; /* for raw kernel text: a kallsyms file on this host, or NULL */
	const char *perf_map; /* for generated code: a file of its names on this host, or NULL */
	uint32_t checksum; /* of its code, where it has no build ID; or 0 */
	uint64_t address; /* for raw kernel text: where its first byte was */
	uint64_t module_address; /* for a kernel module: where it was loaded */
	bool is_on_host; /* the file at @path here is the very one that was mapped */
	bool has_several_builds; /* the capture cannot tell which ran here, so only --image will do
				  */
};

/* Copies what it needs from @options, which may be NULL. */
struct image_set *image_set_new(const struct cst_capture_options *options,
				struct cst_error **error);
void image_set_free(struct image_set *set);
/* Returns the image's index. An equal description gives the same one. Opens nothing yet. */
int image_set_add(struct image_set *set, const struct image_description *description,
		  struct cst_error **error);
size_t image_set_count(const struct image_set *set);
const struct cst_image *image_set_get(const struct image_set *set, size_t index);

/* The capture was made on this very system, so its libraries may be used with no build ID. */
void image_set_trust_host(struct image_set *set);

/* Where an image's file came from. */
enum image_origin {
	IMAGE_MISSING,
	IMAGE_FROM_CAPTURE,
	IMAGE_FROM_OPTION, /* --image, --image-dir, --symfs or --vmlinux */
	IMAGE_FROM_HOST, /* ~/.debug or the recorded path */
};

/* What the capture said of the image. */
const struct image_description *image_described(const struct cst_image *image);
/*
 * Narrows the offsets [*@start, *@end) around @offset to where the file is all true to memory,
 * giving @image, or is not, giving an image with no file.
 */
const struct cst_image *image_narrow(const struct cst_image *image, uint64_t offset,
				     uint64_t *start, uint64_t *end);
/* Memory with no file behind it. Its offsets are its addresses. */
bool image_is_anonymous(const struct cst_image *image);
/* Code that a program made as it ran, which need keep to no calling convention. */
bool image_is_generated(const struct cst_image *image);
/* A code log, a jitdump or a perf map that came with the capture. */
bool image_describes_code(const struct cst_image *image);
/* A copy of a running kernel's memory, for which no file on the host can stand in. */
bool image_is_live_kernel(const struct cst_image *image);
/* A program that starts in a dynamic linker. */
bool image_has_interpreter(const struct cst_image *image);
enum image_origin image_origin(const struct cst_image *image);
/* The file has the build ID that the capture recorded. */
bool image_is_verified(const struct cst_image *image);

/* Opens a file on this host as an image, of any machine type. It belongs to @set. */
const struct cst_image *image_set_open(struct image_set *set, const char *path,
				       struct cst_error **error);

/*
 * Appends PID_EVERY mappings for image @index: an ELF file's executable segments, moved by
 * @address, or any other file whole at @address.
 */
int image_set_map_whole(struct image_set *set, uint32_t index, uint64_t address, uint8_t spaces,
			history_log *history, struct cst_error **error);
/* Adds what --image, --maps and --vmlinux map. Call it once the capture's own history is in. */
int image_set_map_options(struct image_set *set, history_log *history, struct cst_error **error);

/* Puts events in order of moment, and keeps the order of those at the same one. */
int history_sort(history_log *history, struct cst_error **error);
