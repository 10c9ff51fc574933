/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Follows the kernel's code as it changes. arm64 sends no report of a patched instruction, nor of
 * a seccomp filter, so hardware breakpoints on the functions that write code stand in for those.
 * Whatever they miss is found by comparing the text afterwards, and is a gap.
 */
#pragma once

#include "daemon/code/kernel-pokes.h"
#include "daemon/process/kernel-text.h"

struct kernel_watch;

/* Code that came after the kernel's text was copied. */
struct late_code {
	char *module; /* or "bpf" */
	char *symbol; /* the name of all of it; NULL for a module, which kallsyms describes */
	uint64_t time_ns, address, size;
	uint64_t entry; /* where @symbol starts */
	uint8_t *bytes;
	struct build_id build_id;
};

struct kernel_changes {
	struct kernel_pokes pokes;
	ARRAY(struct late_code) late;
};

/* @text must outlive the watch. */
struct kernel_watch *kernel_watch_start(const struct kernel_text *text, int root,
					struct cst_error **error);
void kernel_watch_free(struct kernel_watch *watch);

/* It grows with each change that has been reported or found. */
size_t kernel_watch_count_changes(struct kernel_watch *watch);

/* Compares the kernel's text with what is known of it, and then calls @visit. */
int kernel_watch_visit(struct kernel_watch *watch,
		       int (*visit)(void *context, const struct kernel_changes *changes,
				    struct cst_error **error),
		       void *context, struct cst_error **error);
