/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The files that gdb loads. Each image is given as a shared library, the program too, since that is
 * the one kind of file that gdb will load and unload as the trace moves either way.
 */
#pragma once

#include "cli/gdb/code-view.h"

/* One image at one address. */
struct library {
	const struct cst_image *image;
	uint64_t bias;
	struct cst_mapping named; /* the part that a made file names; empty for a real file */
	char *path;
	uint64_t first_segment, dynamic; /* addresses in the process */
	uint64_t shift; /* from the addresses in the file at @path */
	bool is_64bit;
	uint32_t listing; /* the last that held it */
};

/* A zeroed one is empty. */
struct libraries {
	ARRAY(struct library) all; /* that have ever been listed */
	uint32_t listing;
	char *folder; /* of the made files, once there is one */
};

enum library_list_form {
	LIBRARIES_PLAIN,
	LIBRARIES_SVR4, /* for a gdb that was given a Linux program, which is left out */
};

/* The image's file, or its debug file, since the code comes from the server. Can be NULL. */
const char *library_file(const struct cst_image *image);
/* Leaves out those of the other width than @is_64bit, which gdb would refuse. */
int libraries_write(struct libraries *libraries, const struct code_view *view, bool is_64bit,
		    const struct cst_image *left_out, enum library_list_form form, FILE *out,
		    struct cst_error **error);
/* Removes the made files. */
void libraries_release(struct libraries *libraries);
