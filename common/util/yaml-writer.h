/* SPDX-License-Identifier: Apache-2.0 */
/* Writes a YAML mapping. A failure sticks, and yaml_writer_finish() reports it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <yaml.h>

#include "common/util/error.h"

struct yaml_writer {
	yaml_emitter_t emitter;
	int fd;
	const char *name;
	struct cst_error *failure;
};

/* @name is for messages. */
void yaml_writer_start(struct yaml_writer *writer, int fd, const char *name);
int yaml_writer_finish(struct yaml_writer *writer, struct cst_error **error);

/* A NULL @key is for the items of a list. A row is a mapping on one line. */
void yaml_begin_list(struct yaml_writer *writer, const char *key);
void yaml_end_list(struct yaml_writer *writer);
void yaml_begin_row(struct yaml_writer *writer, const char *key);
void yaml_end_row(struct yaml_writer *writer);

/* Any bytes at all, so that they read back as text. Writes nothing for NULL. */
void yaml_put_text(struct yaml_writer *writer, const char *key, const char *text);
/* A number or a short word, unquoted. */
PRINTF_LIKE(3, 4)
void yaml_put_word(struct yaml_writer *writer, const char *key, const char *format, ...);
/* Writes nothing for false. */
void yaml_put_flag(struct yaml_writer *writer, const char *key, bool value);
