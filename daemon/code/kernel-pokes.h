/* SPDX-License-Identifier: Apache-2.0 */
/* The instructions that the running kernel has rewritten since its text was copied. */
#pragma once

#include "common/format/code-log.h"
#include "daemon/hw/kcore.h"
#include "daemon/process/code-files.h"

/* Zero it, and set @last_check to the moment of the copy. */
struct kernel_pokes {
	code_log log;
	struct hash_map words; /* by address: the instruction that is there now */
	uint64_t last_check;
	bool has_failed; /* memory ran out, so the log lacks something */
};

/* The kernel was about to write @word at @time_ns. */
void kernel_pokes_add(struct kernel_pokes *pokes, uint64_t address, uint32_t word,
		      uint64_t time_ns);
/* A new image is at these addresses from @time_ns on; with CODE_UNKNOWN, one that was not kept. */
void kernel_pokes_cover(struct kernel_pokes *pokes, enum code_kind kind, uint64_t address,
			uint64_t size, uint64_t time_ns);
/*
 * Compares the kernel's memory with @copy and the pokes since. A word that differs changed at some
 * unknown moment since the last check. With @may_be_freed, code that is all different has only
 * gone.
 */
void kernel_pokes_check(struct kernel_pokes *pokes, const struct kcore *kcore,
			const struct code_file *copy, bool may_be_freed);
void kernel_pokes_free(struct kernel_pokes *pokes);
