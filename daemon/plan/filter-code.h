/* SPDX-License-Identifier: Apache-2.0 */
/* The code that a filter can name: an ELF file's, or the running kernel's. */
#pragma once

#include "daemon/plan/filter-syntax.h"
#include "decoder/image/image.h"
#include "decoder/image/kallsyms.h"

/* One of the two is set. */
struct code {
	const struct cst_image *image;
	const struct kallsyms *kernel;
};

/* File offsets, or kernel addresses. A number alone has a size of 0. */
struct code_span {
	uint64_t start, size;
};

/* Fails with CST_ERROR_NOT_FOUND, and near names as the hint, if the code has no such symbol. */
int code_find(const struct code *code, const struct filter_term *term, struct code_span *span,
	      struct cst_error **error);
/* The executable segment that holds a file offset, or NULL. */
const struct cst_segment *code_segment(const struct cst_image *image, uint64_t offset);
/* Takes @address as objdump shows it. False if no code is there. */
bool code_offset_of(const struct cst_image *image, uint64_t address, uint64_t *offset);
