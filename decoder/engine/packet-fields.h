/* SPDX-License-Identifier: Apache-2.0 */
/* A packet's meaning, taken from its elements so that it is the same for every protocol. */
#pragma once

#include <cstrace/packet.h>

#include "decoder/protocol/protocol.h"

enum { MAX_ELEMENT_FIELDS = 6 };

struct field_list {
	struct cst_field items[MAX_PACKET_ELEMENTS * MAX_ELEMENT_FIELDS + 1];
	size_t count;
};

void packet_fields_add(struct field_list *fields, const char *name, enum cst_field_type type,
		       uint64_t value);
void fields_add_element(struct field_list *fields, const struct element *element);
