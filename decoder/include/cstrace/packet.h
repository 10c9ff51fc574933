/* SPDX-License-Identifier: Apache-2.0 */
/* Lists a capture's packets, in any protocol. This needs no program image. */
#pragma once

#include <cstrace/decoder.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cst_packet_reader;

enum cst_field_type {
	CST_FIELD_HEX, /* @value is an address or a pattern of bits */
	CST_FIELD_DECIMAL, /* @value is a count */
	CST_FIELD_TEXT, /* @text */
	CST_FIELD_FLAG, /* the name says it all */
	CST_FIELD_ATOMS, /* @count atoms, oldest in bit 0 of @value, set for executed */
};

/* One part of a packet's meaning, with compression undone. Its strings are constants. */
struct cst_field {
	const char *name; /* such as "address" */
	enum cst_field_type type;
	uint32_t count;
	union {
		uint64_t value;
		const char *text;
	};
};

#define CST_PACKET_MAX_BYTES 32

struct cst_packet {
	const char *name; /* a constant, such as "atom-f3" */
	/* In the file that holds the trace. Among frames it is exact to the frame, not the byte. */
	uint64_t offset;
	uint64_t size;
	const uint8_t *bytes; /* without framing, and no more than CST_PACKET_MAX_BYTES of them */
	const struct cst_field *fields;
	size_t field_count;
	size_t source; /* for cst_capture_source() */
	size_t fragment; /* parsing starts afresh in each */
	/* It is no packet, but bytes that could not be parsed, or a place where trace was lost. */
	bool is_skipped;
};

/* Of the capture's selection, only the CPUs apply. One thread at a time may use a reader. */
struct cst_packet_reader *cst_packet_reader_new(const struct cst_capture *capture,
						struct cst_error **error);
void cst_packet_reader_free(struct cst_packet_reader *reader);

/*
 * Lends the next packet until the next call. They come by fragment, and within one by source.
 * Returns 1, 0 at the end, or -1.
 */
int cst_packet_reader_next(struct cst_packet_reader *reader, const struct cst_packet **packet,
			   struct cst_error **error);

/* From 0 to 1. */
double cst_packet_reader_progress(const struct cst_packet_reader *reader);
/* The bytes, syncs, messages and gaps so far, of all sources. */
void cst_packet_reader_totals_sized(const struct cst_packet_reader *reader,
				    struct cst_totals *totals, size_t size);

static inline void cst_packet_reader_totals(const struct cst_packet_reader *reader,
					    struct cst_totals *totals)
{
	cst_packet_reader_totals_sized(reader, totals, sizeof(*totals));
}

/*
 * After the end: 0 if there was a packet. Otherwise -1, with a CST_ERROR_EMPTY that names the
 * stage at which the trace was lost.
 */
int cst_packet_reader_explain_empty(const struct cst_packet_reader *reader,
				    struct cst_error **error);

#ifdef __cplusplus
}
#endif
