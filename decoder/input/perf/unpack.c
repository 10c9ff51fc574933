/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/perf/unpack.h"

#include "common/util/file.h"

#ifdef HAVE_ANALYSIS
#include <zstd.h>

enum { CHUNK_SIZE = 1 << 17 };

struct unpacker {
	ZSTD_DCtx *context;
	ARRAY(uint8_t) output;
	size_t used;
};

static struct unpacker *unpacker_of(struct perf_reader *reader, struct cst_error **error)
{
	struct unpacker *unpacker = reader->unpacker ?: calloc(1, sizeof(*unpacker));

	reader->unpacker = unpacker;
	if (unpacker && !unpacker->context)
		unpacker->context = ZSTD_createDCtx();
	if (unpacker && unpacker->context && array_reserve(&unpacker->output, CHUNK_SIZE))
		return unpacker;
	error_no_memory(error);
	return NULL;
}

void unpacker_free(struct unpacker *unpacker)
{
	if (!unpacker)
		return;
	ZSTD_freeDCtx(unpacker->context);
	array_free(&unpacker->output);
	free(unpacker);
}

/* Appends at most a chunk to the output. Returns as unpack_records() does. */
static int unpack_chunk(struct perf_reader *reader, struct span *input, struct cst_error **error)
{
	uint64_t limit = FREE_UNPACKED_BYTES + reader->file_size * MAX_PACKING_RATIO;
	struct unpacker *unpacker = unpacker_of(reader, error);
	ZSTD_inBuffer from = { input->bytes, input->size, 0 };
	ZSTD_outBuffer to = { NULL, CHUNK_SIZE, 0 };
	size_t result;

	if (!unpacker)
		return -1;
	to.dst = unpacker->output.items + unpacker->output.count;
	result = ZSTD_decompressStream(unpacker->context, &to, &from);
	if (ZSTD_isError(result))
		return error_set(error, CST_ERROR_BAD_INPUT, "its zstd data is damaged (%s)",
				 ZSTD_getErrorName(result));
	*input = span_from(*input, from.pos);
	unpacker->output.count += to.pos;
	reader->unpacked_bytes += to.pos;
	if (reader->unpacked_bytes <= limit)
		return input->size || to.pos == to.size;
	error_set(error, CST_ERROR_LIMIT,
		  "it unpacks to more than the limit of %d MiB plus %d times its size",
		  FREE_UNPACKED_BYTES >> 20, MAX_PACKING_RATIO);
	return error_hint(error, "record without -z");
}

int unpack_records(struct perf_reader *reader, struct span *input, struct span *unused,
		   struct cst_error **error)
{
	struct unpacker *unpacker = reader->unpacker;
	int more;

	if (unpacker && unpacker->used) {
		unpacker->output.count -= unpacker->used;
		memmove(unpacker->output.items, unpacker->output.items + unpacker->used,
			unpacker->output.count);
		unpacker->used = 0;
	}
	more = unpack_chunk(reader, input, error);
	if (more >= 0)
		*unused = (struct span){ reader->unpacker->output.items,
					 reader->unpacker->output.count };
	return more;
}

void unpack_keep(struct unpacker *unpacker, size_t size)
{
	unpacker->used = unpacker->output.count - size;
}

bool unpack_is_midway(const struct unpacker *unpacker)
{
	return unpacker && unpacker->used < unpacker->output.count;
}

/* Appends to the file of @copy. What follows damage is left out, and so becomes a gap. */
static int unpack_to_file(struct perf_reader *reader, struct span input, struct extent *copy,
			  struct cst_error **error)
{
	struct unpacker *unpacker = reader->unpacker;
	cleanup_error struct cst_error *cause = NULL;

	for (int more = 1; more;) {
		unpacker->output.count = unpacker->used = 0;
		more = unpack_chunk(reader, &input, &cause);
		if (more < 0)
			return cst_error_code(cause) == CST_ERROR_BAD_INPUT
				       ? 0
				       : error_move(error, &cause);
		if (file_write_all(copy->fd, "a temporary copy of the trace",
				   unpacker->output.items, unpacker->output.count, error) < 0)
			return error_hint(error, "set TMPDIR to a directory with more room");
		copy->size += unpacker->output.count;
	}
	return 1;
}

static int unpack_payload(struct perf_reader *reader, struct extent packed, struct extent *copy,
			  struct cst_error **error)
{
	uint8_t bytes[CHUNK_SIZE / 8];
	int is_sound = 1;

	ZSTD_DCtx_reset(reader->unpacker->context, ZSTD_reset_session_only);
	for (uint64_t at = 0; at < packed.size && is_sound > 0; at += sizeof(bytes)) {
		struct span input = { bytes, MIN(packed.size - at, sizeof(bytes)) };

		if (file_read_at(packed.fd, "the file", bytes, input.size, packed.offset + at,
				 error) < 0)
			return -1;
		is_sound = unpack_to_file(reader, input, copy, error);
	}
	return is_sound;
}

int unpack_payloads(struct perf_reader *reader, struct cst_error **error)
{
	struct extent copy = { 0 };

	if (!reader->is_simpleperf || !reader->unpacker || !reader->payload_count)
		return 0;
	copy.fd = file_open_scratch(error);
	if (copy.fd < 0 || capture_keep_descriptor(reader->capture, copy.fd, error) < 0)
		return -1;
	array_for_each(ring, &reader->rings) {
		array_for_each(payload, &ring->payloads) {
			copy = (struct extent){ copy.fd, copy.offset + copy.size, 0 };
			if (unpack_payload(reader, payload->extent, &copy, error) < 0)
				return -1;
			payload->extent = copy;
		}
	}
	return 0;
}

#else

int unpack_records(UNUSED struct perf_reader *reader, UNUSED struct span *input,
		   UNUSED struct span *unused, struct cst_error **error)
{
	error_set(error, CST_ERROR_UNSUPPORTED, "it is compressed, and this build has no zstd");
	return error_hint(error, "use a cstrace that was built without --disable-analysis");
}

void unpack_keep(UNUSED struct unpacker *unpacker, UNUSED size_t size)
{
}

bool unpack_is_midway(UNUSED const struct unpacker *unpacker)
{
	return false;
}

int unpack_payloads(UNUSED struct perf_reader *reader, UNUSED struct cst_error **error)
{
	return 0;
}

void unpacker_free(UNUSED struct unpacker *unpacker)
{
}

#endif
