/* SPDX-License-Identifier: Apache-2.0 */
/* Whole reads and writes. Each @name is only for messages. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/util/error.h"

/* Opens a regular file for reading and gives its size. Refuses a FIFO or device without waiting. */
int file_open_regular(int directory, const char *path, uint64_t *size, struct cst_error **error);

/* Reads to the end, as files in /proc need, and adds a NUL. Refuses more than @limit bytes. */
char *file_read_text(int directory, const char *path, size_t limit, size_t *size,
		     struct cst_error **error);

/* The same for an open file, which may be a device. */
char *file_read_rest(int fd, const char *name, size_t limit, size_t *size,
		     struct cst_error **error);

/* Fails if the file ends before @size bytes. */
int file_read_at(int fd, const char *name, void *bytes, size_t size, uint64_t offset,
		 struct cst_error **error);

int file_write_all(int fd, const char *name, const void *bytes, size_t size,
		   struct cst_error **error);

/* A nameless file in $TMPDIR, for data that must be read again and may not fit in memory. */
int file_open_scratch(struct cst_error **error);
