/* SPDX-License-Identifier: Apache-2.0 */
/* Function names as people read them. */
#pragma once

#include <cstrace/image.h>

#include "decoder/output/writer.h"

enum name_form {
	NAME_SHORT, /* std::vector<int>::push_back */
	NAME_FULL, /* with its parameter types, which tell overloads apart */
};

/*
 * A new string, or NULL when memory runs out: C++ or Rust demangled, keeping an "@plt" suffix,
 * and any other name as it is. It is still untrusted text. Slow: keep the result.
 */
char *name_demangle(const char *name, enum name_form form);

/* The short form of @name, escaped. Slow. */
void writer_function(struct writer *writer, const char *name);
/* "function+0x1c", or "function" at its start; with no symbol, "image+0x101c". Escaped. Slow. */
void writer_place(struct writer *writer, const struct cst_image *image, uint64_t offset);
/* "function+0x1c (image)", with the offset even where it is 0. Escaped. Slow. */
void writer_location(struct writer *writer, const struct cst_image *image, uint64_t offset);

/*
 * Whether a user who types @name means @symbol: by any of its aliases, mangled or not, with or
 * without parameters, or as the function of which it is a ".cold" or ".part.0" piece. Slow.
 */
bool function_has_name(const struct cst_image *image, const struct cst_symbol *symbol,
		       const char *name);
