/* SPDX-License-Identifier: Apache-2.0 */
/* Finds how a buffer is framed, from its content. */
#pragma once

#include "decoder/input/capture.h"

/* Sets of enum cst_framing. */
#define FRAMING_BIT(framing) (1U << (framing))
#define ANY_FRAMING (~0U)

static inline unsigned int framing_stated_or(enum cst_framing stated, unsigned int otherwise)
{
	return stated == CST_FRAMING_AUTO ? otherwise : FRAMING_BIT(stated);
}

/*
 * Gives the buffer of the last fragment the best of the @allowed framings, and makes the fragment
 * start with a whole frame. Every trace ID is taken for @unit, or if that is NULL for the source
 * that the buffer has.
 */
int framing_find(struct cst_capture *capture, unsigned int allowed, const struct cst_unit *unit,
		 struct cst_error **error);

/* Whether the last fragment starts as a trace port's bytes do, and as no buffer in memory can. */
bool framing_has_port_syncs(const struct cst_capture *capture);
