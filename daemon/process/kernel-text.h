/* SPDX-License-Identifier: Apache-2.0 */
/* The running kernel's code and symbols. It patches itself, so vmlinux is not what runs. */
#pragma once

#include "common/format/history.h"
#include "daemon/process/code-files.h"

#define KPTI_IMAGE "kpti-trampoline"

/* The functions through which the kernel changes its own code. */
enum code_writer { WRITES_WORD, COPIES_CODE, COPIES_PAGE, CODE_WRITER_COUNT };

/* Zero it, and set @symbols to -1. */
struct kernel_text {
	struct code_files files;
	history_log mappings; /* each image is the ID of one of those files */
	int symbols; /* a copy of /proc/kallsyms, or -1 */
	uint64_t time_ns; /* when the copying began */
	uint64_t writers[CODE_WRITER_COUNT]; /* their addresses; 0 for one that the kernel lacks */
};

/*
 * Copies the code of the kernel and its modules to scratch files. Without @with_code it saves only
 * their addresses and build IDs.
 */
int kernel_text_save(struct kernel_text *text, int root, bool with_code, struct cst_error **error);
void kernel_text_free(struct kernel_text *text);

/* A scratch file with the present /proc/kallsyms. */
int kernel_text_copy_symbols(int root, struct cst_error **error);
/* Of a module, or of the kernel if that is NULL. */
struct build_id kernel_text_build_id(int root, const char *module);
