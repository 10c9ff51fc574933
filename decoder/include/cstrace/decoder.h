/* SPDX-License-Identifier: Apache-2.0 */
/* Decodes a capture. One thread at a time may use a decoder; separate decoders are independent. */
#pragma once

#include <sys/types.h>

#include <cstrace/capture.h>
#include <cstrace/record.h>
#include <cstrace/totals.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cst_decoder;

/* Zero it and set @size to its sizeof. */
struct cst_decoder_options {
	size_t size;
	unsigned int jobs; /* threads; 0 is one for each available CPU. No record depends on it */
	/* NULL, or for each source: if not 0, decode only about this much of each buffer's end. */
	const uint64_t *tail_bytes;
};

/* An image that caused gaps. */
struct cst_image_fault {
	const struct cst_image *image; /* or NULL */
	enum cst_gap_reason reason; /* CST_GAP_NO_IMAGE or CST_GAP_IMAGE_MISMATCH */
	uint64_t first_address;
	uint64_t count;
	const char *detail; /* of the first gap */
	bool is_unmapped; /* no image maps these addresses */
};

/* @options may be NULL. */
struct cst_decoder *cst_decoder_new(const struct cst_capture *capture,
				    const struct cst_decoder_options *options,
				    struct cst_error **error);
void cst_decoder_free(struct cst_decoder *decoder);

/*
 * Lends the next batch of records, all of one source, until the next call. Each source's records
 * come in execution order. Sources merge by time where they have timestamps, and otherwise by
 * fragment and then by source. Damaged trace and missing code are gap records, not failures.
 * Returns the count, 0 at the end, or -1.
 */
ssize_t cst_decoder_read(struct cst_decoder *decoder, const struct cst_record **records,
			 struct cst_error **error);

const struct cst_capture *cst_decoder_capture(const struct cst_decoder *decoder);
/* The block that a range names. It lives as long as the decoder. */
const struct cst_block *cst_decoder_block(const struct cst_decoder *decoder, uint32_t block);

/* From 0 to 1. */
double cst_decoder_progress(const struct cst_decoder *decoder);

#define CST_ALL_SOURCES ((size_t)-1)
void cst_decoder_totals_sized(const struct cst_decoder *decoder, size_t source,
			      struct cst_totals *totals, size_t size);

static inline void cst_decoder_totals(const struct cst_decoder *decoder, size_t source,
				      struct cst_totals *totals)
{
	cst_decoder_totals_sized(decoder, source, totals, sizeof(*totals));
}

/* In order of first appearance; NULL past the end. */
const struct cst_image_fault *cst_decoder_image_fault(const struct cst_decoder *decoder,
						      size_t index);

/*
 * After the last read: 0 if @source, or CST_ALL_SOURCES, gave an instruction or a message.
 * Otherwise -1, with a CST_ERROR_EMPTY that names the stage at which the trace was lost.
 */
int cst_decoder_explain_empty(const struct cst_decoder *decoder, size_t source,
			      struct cst_error **error);

#ifdef __cplusplus
}
#endif
