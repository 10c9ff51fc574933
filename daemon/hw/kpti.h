/* SPDX-License-Identifier: Apache-2.0 */
/*
 * With KPTI, the kernel is entered and left through a trampoline. That code is linked outside the
 * kernel's text, runs at a second address in the fixmap, and often has no symbol at either.
 */
#pragma once

#include "daemon/hw/kcore.h"
#include "decoder/image/kallsyms.h"

struct trampoline {
	uint64_t address; /* where it runs */
	uint64_t source; /* where it can be read */
	uint64_t size;
};

/* False for a kernel that was built without one. */
bool kpti_find_trampoline(const struct kcore *kcore, const struct kallsyms *kallsyms,
			  struct trampoline *trampoline);
