/* SPDX-License-Identifier: Apache-2.0 */
/* Images: the files that hold traced code. They belong to their capture, and are thread-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cst_image;

struct cst_symbol {
	const char *name; /* not demangled; a PLT stub is "NAME@plt" */
	uint64_t offset, size; /* within the image's bytes */
};

/* Names and symbols come from the capture: treat them as untrusted text. */
const char *cst_image_path(const struct cst_image *image); /* on the traced machine */
const char *cst_image_name(const struct cst_image *image); /* the last part of that */
const char *cst_image_build_id(const struct cst_image *image); /* hexadecimal, or NULL */
/* The file on this host that supplies the bytes, or NULL if none was found. */
const char *cst_image_file(const struct cst_image *image);
/* For an image with no file: why not, and which option would supply one. Otherwise NULL. */
const char *cst_image_problem(const struct cst_image *image);

/* The address that objdump shows for @offset; @offset itself if the image is not ELF. */
uint64_t cst_image_link_address(const struct cst_image *image, uint64_t offset);
/* Finds the function that holds @offset. */
bool cst_image_symbol(const struct cst_image *image, uint64_t offset, struct cst_symbol *symbol);

#ifdef __cplusplus
}
#endif
