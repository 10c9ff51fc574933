/* SPDX-License-Identifier: Apache-2.0 */
/* Function names as people read them. */
#pragma once

#include <cstrace/image.h>

#include "decoder/output/writer.h"

/* The short form of @name, escaped. Slow. */
void writer_function(struct writer *writer, const char *name);
/* "function+0x1c", or "function" at its start; with no symbol, "image+0x101c". Escaped. Slow. */
void writer_place(struct writer *writer, const struct cst_image *image, uint64_t offset);
/* "function+0x1c (image)", with the offset even where it is 0. Escaped. Slow. */
void writer_location(struct writer *writer, const struct cst_image *image, uint64_t offset);
