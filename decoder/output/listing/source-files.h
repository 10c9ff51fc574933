/* SPDX-License-Identifier: Apache-2.0 */
/* The text of source files, each read once. */
#pragma once

#include "decoder/output/writer.h"

struct source_files;

/* @directory, or NULL, is searched first, and must outlive the result. NULL without memory. */
struct source_files *source_files_new(const char *directory);
void source_files_free(struct source_files *files);

/* The line without the space around it, or NULL. Files are told apart by the pointer @path. */
const char *source_files_line(struct source_files *files, const char *path, uint32_t line,
			      size_t *size);

/* If no file could be read, the first that was asked for. Otherwise NULL. */
const char *source_files_all_missing(const struct source_files *files);

/* Escaped, with a space for each tab. */
void writer_source_text(struct writer *out, const char *text, size_t size);
