/* SPDX-License-Identifier: Apache-2.0 */
/* What a frame of a call stack can be. Functions are numbered in order of first appearance. */
#pragma once

#include "decoder/stacks/image-registry.h"

#define NO_FUNCTION 0
#define NO_IMAGE UINT32_MAX

enum function_kind {
	FUNCTION_BOUNDED, /* a symbol, or an entry in the unwind tables */
	FUNCTION_CALLED, /* in code with neither: the target of a call */
	FUNCTION_UNKNOWN, /* all such code in one image */
	FUNCTION_EVENT, /* no code: an exception, or a stretch that the trace does not show */
};

struct function {
	const char *name; /* untrusted and not demangled; NULL without a symbol */
	const struct cst_image *image; /* NULL for an event */
	uint32_t image_index; /* in the registry, or NO_IMAGE */
	uint64_t offset, size;
	uint8_t kind; /* enum function_kind */
	bool is_stub; /* it only passes a call on, as in the PLT */
	bool is_plt_header; /* the stub that leads to the dynamic linker */
	bool is_setjmp;
	bool is_scheduler; /* where Linux switches a thread out, and back in */
	bool is_nondeterministic; /* alignment or an interrupt can change its path, as in strlen()
				   */
	bool is_interrupt; /* or a fault: an exception that the code did not ask for */
};

/* A call through a stub is one call, and an exception is none. */
static inline bool function_is_call_target(const struct function *function)
{
	return !function->is_stub && function->kind != FUNCTION_EVENT;
}

/* Zero it and set @registry. Each lookup gives NO_FUNCTION when memory runs out. */
struct functions {
	struct image_registry *registry;
	ARRAY(struct function) all;
	struct hash_map numbers;
};

/* The FUNCTION_BOUNDED that holds @offset, or else the image's FUNCTION_UNKNOWN. */
uint32_t functions_region(struct functions *functions, const struct cst_image *image,
			  uint64_t offset);
/* The FUNCTION_CALLED at @offset of @region, a FUNCTION_UNKNOWN. */
uint32_t functions_called(struct functions *functions, uint32_t region, uint64_t offset);
/* @name is a constant. */
uint32_t functions_event(struct functions *functions, const char *name);
void functions_release(struct functions *functions);
