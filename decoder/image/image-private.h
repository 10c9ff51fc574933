/* SPDX-License-Identifier: Apache-2.0 */
/* What the files of this folder share. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "common/util/hash-map.h"
#include "decoder/image/code-map.h"
#include "decoder/image/elf-file.h"
#include "decoder/image/module.h"
#include "decoder/image/search.h"
#include "decoder/image/symbol-table.h"

struct cst_image {
	struct image_description description; /* owns its strings */
	struct image_set *set;

	/* Each flag is set, under the set's lock, once the members after it will not change. */
	atomic_bool is_located;
	struct search_result found;

	atomic_bool has_patch_sites; /* in that file */

	atomic_bool has_debug_file;
	struct elf_file *debug_file; /* another file of the same build, or NULL */
	const char *dwarf_path;
	uint64_t link_bias; /* takes a copy of the kernel to the addresses of its vmlinux */

	atomic_bool has_symbols;
	struct symbol_table symbols;
	struct elf_file *name_file; /* holds some of the names, or is NULL */
	atomic_bool has_code_map;
	struct code_map code_map;
};

struct image_set {
	pthread_mutex_t lock;
	struct search search;
	ARRAY(struct cst_image *) images;
	struct hash_map indexes; /* hash of a description and a probe count, to an index */
	bool is_kernel_mapped;
	struct placed_kernel kernel;
	struct cst_image patched_code; /* stands for every patch site, and has no index */
};

/* The image's file, or NULL. */
const struct elf_file *image_file(const struct cst_image *image);
/* As image_set_open(), giving the index. */
int image_set_add_file(struct image_set *set, const char *path, struct cst_error **error);
