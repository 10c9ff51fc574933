/* SPDX-License-Identifier: Apache-2.0 */
/* Reads a sample of a buffer in one framing, and reports how much sense that makes. */
#pragma once

#include "common/util/error.h"
#include "decoder/frame/deframer.h"

enum { FIRST_TRACE_ID = 1, LAST_TRACE_ID = 0x6f };

struct sample {
	const uint8_t *bytes;
	size_t size;
	/* By trace ID, or NULL for one that is not wanted. Unformatted bytes are those of ID 0. */
	const struct cst_unit *units[TRACE_ID_COUNT];
};

struct trial {
	enum cst_framing framing;
	size_t start; /* within the sample: where a frame is taken to begin */

	int syncs;
	int faults; /* bad packets, and frames that a sync cut short */
	size_t packet_bytes;
	int ids; /* that have bytes */
	bool is_orderly; /* the trace IDs are such as a formatter writes */
};

/* Fills in the results. */
int trial_run(struct trial *trial, const struct sample *sample, struct cst_error **error);
