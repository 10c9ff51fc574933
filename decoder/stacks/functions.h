/* SPDX-License-Identifier: Apache-2.0 */
/* What a frame of a call stack can be. Functions are numbered in order of first appearance. */
#pragma once

#include <cstrace/stacks.h>

#include "decoder/stacks/registry.h"

struct function {
	struct cst_function public;
	bool is_plt_header; /* the stub that leads to the dynamic linker */
	bool is_setjmp;
	bool is_generated; /* a JIT compiler's code, which jumps in and out of other functions */
	bool is_return_trampoline; /* a kernel probe has its function return by way of this */
	bool is_probe_slot; /* where a kprobe runs the instruction that it has replaced */
	bool is_watched; /* its calls and returns are noted with their positions */
	bool is_scheduler; /* where Linux switches a thread out, and back in */
};

/* Zero it and set @registry. Each lookup gives CST_NO_FUNCTION when memory runs out. */
struct functions {
	struct cst_registry *registry;
	ARRAY(struct function *) all;
	struct hash_map numbers;
	/* Set these before the first lookup. */
	const struct cst_function_set *watched;
	bool watches_all;
};

/* The CST_FUNCTION_BOUNDED that holds @offset, or else the image's CST_FUNCTION_UNKNOWN. */
uint32_t functions_region(struct functions *functions, const struct cst_image *image,
			  uint64_t offset);
/* The CST_FUNCTION_UNKNOWN of @image, which may be NULL. */
uint32_t functions_unknown(struct functions *functions, const struct cst_image *image);
/* The CST_FUNCTION_CALLED at @offset of @region, a CST_FUNCTION_UNKNOWN. */
uint32_t functions_called(struct functions *functions, uint32_t region, uint64_t offset);

uint32_t functions_event(struct functions *functions, const char *name);
void functions_release(struct functions *functions);
