/* SPDX-License-Identifier: Apache-2.0 */
/* Call stacks by name, as folded text and as a flame graph. */
#pragma once

#include "decoder/analysis/stack-tree.h"
#include "decoder/output/profile/labels.h"

struct flame_name {
	char *text; /* untrusted */
	uint32_t image; /* in the registry, or CST_NO_IMAGE */
};

struct flame {
	uint32_t name;
	uint32_t depth; /* threads are at 0 */
	uint64_t self, total;
};

/* Stacks that read the same are one. Zero it before flames_build(). */
struct flames {
	ARRAY(struct flame_name) names;
	ARRAY(struct flame) all; /* each before its callees, which are in order of name */
	uint64_t total;
	const char *unit, *caveat; /* the second can be NULL */
};

int flames_build(struct flames *flames, const struct stack_tree *tree,
		 const struct profile_source *source, struct cst_error **error);
void flames_release(struct flames *flames);

void flames_write_folded(const struct flames *flames, struct writer *out);
void flames_write_svg(const struct flames *flames, const char *title, struct writer *out);
