/* SPDX-License-Identifier: Apache-2.0 */
/* Functions: what a frame of a call stack can be, and how to find one by name. */
#pragma once

#include <cstrace/capture.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CST_NO_FUNCTION 0

enum cst_function_kind {
	CST_FUNCTION_BOUNDED, /* a symbol, or an entry in the unwind tables */
	CST_FUNCTION_CALLED, /* in code with neither: the target of a call */
	CST_FUNCTION_UNKNOWN, /* all such code in one image */
	CST_FUNCTION_EVENT, /* no code: an exception, or a stretch that the trace does not show */
};

struct cst_function {
	const char *name; /* untrusted and not demangled; NULL without a symbol */
	const struct cst_image *image; /* NULL for an event */
	uint64_t offset, size;
	uint32_t image_index; /* in the registry, or CST_NO_IMAGE */
	uint8_t kind; /* enum cst_function_kind */
	bool is_stub; /* it only passes a call on, as in the PLT */
	bool is_nondeterministic; /* alignment or an interrupt can change its path, as in strlen()
				   */
	bool is_interrupt; /* or a fault: an exception that the code did not ask for */
};

/*
 * The name that a report shows: "main", "[irq]" for an event, "libz.so+0x1c40" where there is no
 * symbol, and "[libz.so]" where not even the start is known. The caller frees the result.
 */
char *cst_function_label(const struct cst_function *function, enum cst_name_form form);

/* The functions of one capture that a name stands for. The capture must outlive it. */
struct cst_function_set;

struct cst_function_match {
	const struct cst_image *image;
	struct cst_symbol symbol; /* the name is NULL for code that was given as IMAGE+ADDRESS */
};

/*
 * @pattern is any alias of a function, mangled or not, with or without its parameters; a glob; or
 * a label as above. "@IMAGE" after it keeps to the images of that name or path, which may be a glob
 * too. A name also stands for the ".cold" and ".part.0" pieces of its function. If nothing matches,
 * this fails with CST_ERROR_EMPTY, and the hint gives near names.
 */
struct cst_function_set *cst_function_set_new(const struct cst_capture *capture,
					      const char *pattern, struct cst_error **error);
void cst_function_set_free(struct cst_function_set *set);

/* By image and then by offset; NULL past the end. A label in brackets has no such matches. */
const struct cst_function_match *cst_function_set_get(const struct cst_function_set *set,
						      size_t index);
/* Whether the byte at @offset of @image belongs to a symbol in the set. */
bool cst_function_set_holds(const struct cst_function_set *set, const struct cst_image *image,
			    uint64_t offset);
bool cst_function_set_has(const struct cst_function_set *set, const struct cst_function *function);

#ifdef __cplusplus
}
#endif
