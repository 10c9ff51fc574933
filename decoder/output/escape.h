/* SPDX-License-Identifier: Apache-2.0 */
/* Writes untrusted text so that it stays text. The result is always valid UTF-8, on one line. */
#pragma once

#include "decoder/output/writer.h"

/* For terminals and line formats: control characters and stray bytes become \x1b or \u202e. */
void writer_text(struct writer *writer, const char *text);
void writer_text_bytes(struct writer *writer, const char *text, size_t size);
/* For text that was just allocated: NULL fails the writer, as out of memory. */
void writer_new_text(struct writer *writer, const char *text);
/* A JSON string with its quotes, or null for NULL. */
void writer_json(struct writer *writer, const char *text);
/* As writer_text(), with entities: for XML content and quoted attributes. */
void writer_xml(struct writer *writer, const char *text);

/* What writer_text() writes, as a new string. NULL when memory runs out. */
char *text_escape(const char *text);
