/* SPDX-License-Identifier: Apache-2.0 */
/* An output that appears whole or not at all. Devices, pipes and "-" are written as they come. */
#pragma once

#include "decoder/output/writer.h"

struct output_file {
	struct writer writer; /* write here */
	char *target; /* the name that a commit replaces; NULL for a stream */
	int directory; /* holds @target */
	char *temporary; /* the name of the unfinished file, if it has one */
};

/* Fails if writing @path would destroy @input: a file, or any file in a directory. */
int output_file_check_input(const char *path, const char *input, struct cst_error **error);

/* @path must outlive @file. Check it against every input first. */
int output_file_open(struct output_file *file, const char *path, struct cst_error **error);
/* Flushes the file and puts it in place. */
int output_file_commit(struct output_file *file, struct cst_error **error);
/* Discards what was not committed. Accepts a zeroed one. */
void output_file_release(struct output_file *file);
#define cleanup_output_file __attribute__((cleanup(output_file_release)))
