/* SPDX-License-Identifier: Apache-2.0 */
/* A file in the shared folder. It is open only while trace flows, so the guest may rename it. */
#pragma once

#include <stdio.h>

struct host_file {
	const char *path; /* NULL to discard what is written */
	FILE *stream;
	char buffer[1 << 18];
};

void host_file_append(struct host_file *file, const void *bytes, size_t size);
void host_file_close(struct host_file *file);
