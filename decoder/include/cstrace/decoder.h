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
struct cst_index;

/*
 * A place among a capture's records: the count of those that come before it. Save it and compare it
 * as any number. It holds for every decoder of a capture that was opened with the same options, and
 * with no @tail_bytes.
 */
typedef uint64_t cst_position;

/* Zero it and set @size to its sizeof. */
struct cst_decoder_options {
	size_t size;
	unsigned int jobs; /* threads; 0 is one for each available CPU. No record depends on it */
	/* NULL, or for each source: if not 0, decode only about this much of each buffer's end. */
	const uint64_t *tail_bytes;
	/* NULL, or the capture's index, which makes every seek quick. It must outlive the decoder.
	 */
	const struct cst_index *index;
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

/*
 * Decodes some more for the totals and the image faults alone, which is faster than reading.
 * Returns 1, 0 at the end of the capture, or -1. After it, the decoder can neither read nor seek.
 */
int cst_decoder_count(struct cst_decoder *decoder, struct cst_error **error);

/* Ranges that have often run in this order. */
struct cst_path {
	const struct cst_record *ranges; /* with addresses relative to the record's, within 1 GiB */
	size_t count;
};

/*
 * Lets a CST_RECORD_PATH stand for its ranges, so that a reader can work out their effect once.
 * Which ranges come that way differs from run to run, so positions then mean nothing, and the
 * decoder can neither seek nor be narrowed. It does nothing to one that has read, sought or been
 * narrowed already, or has an index. cst_stacks_feed() takes paths. Without @needs_time, timestamps
 * and cycle counts may be left out too.
 */
void cst_decoder_allow_paths(struct cst_decoder *decoder, bool needs_time);
/* The path that a record's @block names. Its ranges live as long as the decoder. */
struct cst_path cst_decoder_path(const struct cst_decoder *decoder, uint32_t path);

/* The position of the next record. */
cst_position cst_decoder_position(const struct cst_decoder *decoder);
/*
 * Goes to @position, or to the end if that comes first. Without an index, it decodes up to any
 * place that it has not passed since its first seek. The totals count whatever is decoded.
 */
int cst_decoder_seek(struct cst_decoder *decoder, cst_position position, struct cst_error **error);
/*
 * Lends the batch that ends at the present position, and moves to its start. The records within it
 * are in their usual order. Returns the count, 0 at the start of the capture, or -1.
 */
ssize_t cst_decoder_read_back(struct cst_decoder *decoder, const struct cst_record **records,
			      struct cst_error **error);
/*
 * The context that holds for @source at the present position, in a decoder that has an index, has
 * sought or has read back. It is always known where a range of that source comes next.
 */
bool cst_decoder_context(const struct cst_decoder *decoder, size_t source,
			 struct cst_context *context);
/*
 * From now on, gives and counts only the records from @begin up to @end of one thread: the one that
 * the record at @anchor belongs to. Its context comes first. The decoder can then seek no more.
 */
int cst_decoder_narrow(struct cst_decoder *decoder, cst_position begin, cst_position end,
		       cst_position anchor, struct cst_error **error);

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
