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

/* The images of one capture, and the places to look for their files. */
struct image_set;

struct image_description {
	const char *path; /* on the traced machine */
	const char *build_id; /* hexadecimal, or NULL */
	const char *file; /* the capture's own copy, as a path on this host; NULL to search */
	const char *symbols; /* for raw kernel text: a kallsyms file on this host, or NULL */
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

struct segment {
	uint64_t address, offset, size; /* @address is the link address; @size is within the file */
	bool is_executable;
};

/* Where an image's file came from. */
enum image_origin {
	IMAGE_MISSING,
	IMAGE_FROM_CAPTURE,
	IMAGE_FROM_OPTION, /* --image, --image-dir, --symfs or --vmlinux */
	IMAGE_FROM_HOST, /* ~/.debug or the recorded path */
};

/* What the capture said of the image. */
const struct image_description *image_described(const struct cst_image *image);
/* NULL, with a size of 0, if no file was found. */
const uint8_t *image_bytes(const struct cst_image *image, uint64_t *size);
bool image_is_elf(const struct cst_image *image);
/* An ELF file that always runs at its link addresses. */
bool image_is_fixed(const struct cst_image *image);
/*
 * Narrows the offsets [*@start, *@end) around @offset to where the file is all true to memory,
 * giving @image, or is not, giving an image with no file.
 */
const struct cst_image *image_narrow(const struct cst_image *image, uint64_t offset,
				     uint64_t *start, uint64_t *end);
/* A program that starts in a dynamic linker. */
bool image_has_interpreter(const struct cst_image *image);
/* The offset of an ELF file's entry point. False if it has none. */
bool image_entry(const struct cst_image *image, uint64_t *offset);
enum image_origin image_origin(const struct cst_image *image);
/* The file has the build ID that the capture recorded. */
bool image_is_verified(const struct cst_image *image);
/* The loaded segments of an ELF file, in its order. Other images have none. */
const struct segment *image_segments(const struct cst_image *image, size_t *count);
/* The inverse of cst_image_link_address(). False if the file holds no byte of that address. */
bool image_offset_of(const struct cst_image *image, uint64_t link_address, uint64_t *offset);
/* The file on this host with its DWARF: its own, or a separate one. NULL if there is none. */
const char *image_debug_file(const struct cst_image *image);
/* The separate file that gives its symbols or its DWARF, or NULL. */
const char *image_symbol_file(const struct cst_image *image);

/* Every name, aliases included, in order of offset. False for an @index past the end. */
bool image_symbol_name(const struct cst_image *image, size_t index, struct cst_symbol *symbol);
/*
 * Finds a function by any of its names. Static functions can share one: start *@cursor at 0, and
 * call again for the next.
 */
bool image_find_symbol(const struct cst_image *image, const char *name, size_t *cursor,
		       struct cst_symbol *symbol);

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
