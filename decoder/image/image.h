/* SPDX-License-Identifier: Apache-2.0 */
/* The bytes of an image, found and mapped on first use. Every function is thread-safe. */
#pragma once

#include <cstrace/capture.h>
#include <cstrace/image.h>

#include "common/error.h"
#include "common/history.h"

/* The images of one capture, and the places to look for their files. */
struct image_set;

struct image_description {
	const char *path; /* on the traced machine */
	const char *build_id; /* hexadecimal, or NULL */
	const char *file; /* the capture's own copy, as a path on this host; NULL to search */
	const char *symbols; /* for raw kernel text: a kallsyms file on this host, or NULL */
	uint64_t address; /* for raw kernel text: where its first byte was */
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

/* NULL, with a size of 0, if no file was found. */
const uint8_t *image_bytes(const struct cst_image *image, uint64_t *size);
bool image_is_elf(const struct cst_image *image);

/*
 * Appends PID_EVERY mappings for image @index: an ELF file's executable segments, moved by
 * @address, or any other file whole at @address.
 */
int image_set_map_whole(struct image_set *set, uint32_t index, uint64_t address, uint8_t spaces,
			history_log *history, struct cst_error **error);
/* Adds what --image, --maps and --vmlinux map. Call it once the capture's own history is in. */
int image_set_map_options(struct image_set *set, history_log *history, struct cst_error **error);
