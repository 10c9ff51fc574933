/* SPDX-License-Identifier: Apache-2.0 */
/* Counts gaps by the image that caused them. A zeroed list is empty. */
#pragma once

#include "common/util/hash-map.h"
#include "decoder/flow/batch.h"

struct fault {
	struct cst_image_fault public;
	uint16_t source; /* the first that met it */
};

struct fault_list {
	/* By source and then by first appearance, which no batch size can change. */
	ARRAY(struct fault *) ordered;
	struct hash_map by_image;
};

/* False when memory runs out. */
bool fault_list_add(struct fault_list *list, const struct batch *batch, uint16_t source);
bool fault_list_add_gap(struct fault_list *list, const struct cst_gap *gap, uint16_t source);
void fault_list_free(struct fault_list *list);
