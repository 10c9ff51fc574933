/* SPDX-License-Identifier: Apache-2.0 */
/* The running kernel's code and symbols. It patches itself, so vmlinux is not what runs. */
#pragma once

#include "common/format/history.h"
#include "daemon/process/code-files.h"

/* Zero it, and set @symbols to -1. */
struct kernel_text {
	struct code_files files;
	history_log mappings; /* each image is the ID of one of those files */
	int symbols; /* a copy of /proc/kallsyms, or -1 */
};

/*
 * Copies the code of the kernel and its modules to scratch files. Without @with_code it saves only
 * their addresses and build IDs.
 */
int kernel_text_save(struct kernel_text *text, int root, bool with_code, struct cst_error **error);
void kernel_text_free(struct kernel_text *text);
