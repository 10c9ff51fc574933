/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the files of images. For one thread at a time. */
#pragma once

#include "decoder/image/debuginfod.h"
#include "decoder/image/directory-index.h"
#include "decoder/image/elf-file.h"

struct given_image {
	char *path;
	bool has_address;
	uint64_t address;
	struct build_id build_id;
};

struct search {
	ARRAY(struct given_image) given;
	struct given_image spare; /* its path is NULL for none */
	ARRAY(struct directory_index) directories;
	char *maps, *symfs, *vmlinux;
	char *cache; /* ~/.debug, or NULL */
	bool trusts_host;
	struct debuginfod debuginfod;
};

struct search_result {
	struct elf_file *file;
	enum image_origin origin;
	char *problem; /* if there is no file */
};

/* Fails if an option names something that is not there. */
int search_init(struct search *search, const struct cst_capture_options *options,
		struct cst_error **error);
void search_free(struct search *search);

struct search_result search_code(struct search *search, const struct image_description *wanted);
/*
 * Another file of the same build as @code that has more to say: DWARF, or failing that a symbol
 * table. NULL if there is none.
 */
struct elf_file *search_debug(struct search *search, const struct image_description *wanted,
			      const struct elf_file *code);

/* Whether an --image is meant for @wanted. */
bool given_image_stands_for(const struct given_image *given,
			    const struct image_description *wanted);
/* These are listed with a capture's images, though they are no copies of files that were mapped. */
bool describes_code(const char *path);
bool is_anonymous_path(const char *path);
/* The part of @path after its last slash. */
const char *path_last_part(const char *path);
