/* SPDX-License-Identifier: Apache-2.0 */
/* Finds how a buffer is framed, from its content. */
#pragma once

#include "decoder/input/capture.h"
#include "decoder/input/raw/trial.h"

/* Sets of enum cst_framing. */
#define FRAMING_BIT(framing) (1U << (framing))
#define ANY_FRAMING (~0U)

static inline unsigned int framing_stated_or(enum cst_framing stated, unsigned int otherwise)
{
	return stated == CST_FRAMING_AUTO ? otherwise : FRAMING_BIT(stated);
}

/*
 * Finds the best of the @allowed framings for the last fragment, and its first whole frame. A trace
 * ID for which the buffer has no source is taken for @unit, unless that is NULL.
 */
int framing_rate(const struct cst_capture *capture, unsigned int allowed,
		 const struct cst_unit *unit, struct trial *best, struct cst_error **error);
/* Gives that framing to the fragment's buffer, and makes the fragment start at that frame. */
void framing_apply(struct cst_capture *capture, const struct trial *best);
/* Both, for a buffer whose sources are known. */
int framing_find(struct cst_capture *capture, unsigned int allowed, struct cst_error **error);

/* Whether the last fragment starts as a trace port's bytes do, and as no buffer in memory can. */
bool framing_has_port_syncs(const struct cst_capture *capture);
