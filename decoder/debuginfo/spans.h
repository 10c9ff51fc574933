/* SPDX-License-Identifier: Apache-2.0 */
/* Address ranges that nest, and the innermost one around an address. A zeroed table is empty. */
#pragma once

#include <stdint.h>

#include "common/util/array.h"

#define NO_SPAN UINT32_MAX

struct address_span {
	uint64_t low, high;
	uint32_t value; /* of two equal ranges, the one with the greater value lies inside */
	uint32_t enclosing;
};

typedef ARRAY(struct address_span) span_table;

/* Call it once, after the last span is added. */
void spans_index(span_table *spans);
/* The value of the innermost span that holds @address, or NO_SPAN. */
uint32_t spans_find(const span_table *spans, uint64_t address);
