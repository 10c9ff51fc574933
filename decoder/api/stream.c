/* SPDX-License-Identifier: Apache-2.0 */
#include <cstrace/stream.h>

#include "common/util/sized.h"
#include "decoder/engine/explain.h"
#include "decoder/engine/pipeline.h"

struct cst_stream {
	struct cst_unit unit;
	enum cst_framing framing;
	const uint8_t *bytes; /* what is left of the piece that was fed */
	size_t size;
	bool is_finishing, was_fed;
	struct cst_totals totals;
	struct batch batch;
	struct pipeline pipeline;
	struct worker_scratch scratch;
	struct block_table blocks;
};

static int check_options(const struct cst_stream_options *options, struct cst_error **error)
{
	struct flow_rules rules;

	if (!options->unit)
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "the stream options name no unit");
	if (options->framing < CST_FRAMING_NONE || options->framing > CST_FRAMING_DSTREAM)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "the stream options do not state the framing");
	if (pipeline_check_unit(options->unit, &rules, error) < 0)
		return error_prefix(error, "cannot decode the unit");
	return 0;
}

struct cst_stream *cst_stream_new(const struct cst_stream_options *options,
				  struct cst_error **error)
{
	struct cst_stream_options known;
	struct cst_stream *stream;

	if (options_copy(&known, sizeof(known), options, error) < 0 ||
	    check_options(&known, error) < 0)
		return NULL;
	stream = calloc(1, sizeof(*stream));
	if (!stream) {
		error_no_memory(error);
		return NULL;
	}
	block_table_init(&stream->blocks);
	if (graph_init(&stream->scratch.graph, &stream->blocks, error) < 0) {
		cst_stream_free(stream);
		return NULL;
	}
	stream->scratch.graph.read_memory = known.read_memory;
	stream->scratch.graph.memory_context = known.context;
	stream->unit = *known.unit;
	stream->framing = known.framing;
	stream->pipeline.follower.fragment.tid = TID_UNKNOWN;
	cst_stream_reset(stream);
	return stream;
}

void cst_stream_free(struct cst_stream *stream)
{
	if (!stream)
		return;
	batch_free(&stream->batch);
	pipeline_free(&stream->pipeline);
	worker_scratch_free(&stream->scratch);
	block_table_free(&stream->blocks);
	free(stream);
}

void cst_stream_reset(struct cst_stream *stream)
{
	pipeline_start(&stream->pipeline, &stream->unit, stream->framing, 0);
	stream->size = 0;
	stream->is_finishing = stream->was_fed = false;
	stream->totals = (struct cst_totals){ 0 };
}

int cst_stream_feed(struct cst_stream *stream, const void *bytes, size_t size,
		    struct cst_error **error)
{
	if (stream->is_finishing)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "the trace has ended; reset the stream for a new one");
	if (stream->size)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "the last piece has not been read to its end");
	stream->bytes = bytes;
	stream->size = size;
	return 0;
}

void cst_stream_finish(struct cst_stream *stream)
{
	stream->is_finishing = true;
}

/* Returns 1 if it had anything to pass on. */
static int supply(struct cst_stream *stream, struct cst_error **error)
{
	size_t size = MIN(stream->size, (size_t)PIECE_SIZE);

	if (size) {
		ssize_t own = pipeline_feed(&stream->pipeline, &stream->scratch, stream->bytes,
					    size, error);

		if (own < 0)
			return -1;
		stream->was_fed = true;
		stream->totals.bytes += own;
		stream->bytes += size;
		stream->size -= size;
		return 1;
	}
	if (!stream->is_finishing || stream->pipeline.has_ended)
		return 0;
	return pipeline_end(&stream->pipeline, &stream->scratch, error) < 0 ? -1 : 1;
}

ssize_t cst_stream_read(struct cst_stream *stream, const struct cst_record **records,
			struct cst_error **error)
{
	struct batch *batch = &stream->batch;
	int result;

	batch_clear(batch);
	do
		result = pipeline_drain(&stream->pipeline, &stream->scratch, batch, BATCH_RECORDS,
					error);
	while (result == 0 && (result = supply(stream, error)) > 0);
	if (result < 0)
		return -1;
	batch_seal(batch);
	totals_add(&stream->totals, &batch->totals);
	*records = batch->records.items;
	return batch->records.count;
}

const struct cst_block *cst_stream_block(const struct cst_stream *stream, uint32_t block)
{
	return block_table_get(&stream->blocks, block);
}

void cst_stream_forget(struct cst_stream *stream, uint64_t address, uint64_t size)
{
	if (size)
		graph_forget(&stream->scratch.graph, address,
			     address + MIN(size - 1, UINT64_MAX - address));
}

void cst_stream_totals_sized(const struct cst_stream *stream, struct cst_totals *totals,
			     size_t size)
{
	result_copy(totals, size, &stream->totals, sizeof(*totals));
}

int cst_stream_explain_empty(const struct cst_stream *stream, struct cst_error **error)
{
	const struct cst_totals *totals = &stream->totals;

	if (totals->instructions || totals->messages)
		return 0;
	if (!stream->was_fed)
		return error_set(error, CST_ERROR_EMPTY, "no trace bytes were fed to the stream");
	if (!totals->bytes) {
		error_set(error, CST_ERROR_EMPTY, "no bytes for trace ID %#04x",
			  cst_unit_trace_id(&stream->unit));
		return error_hint(error,
				  "check the framing, and the trace ID in the unit's registers");
	}
	if (!totals->gaps[CST_GAP_NO_IMAGE] && !totals->gaps[CST_GAP_IMAGE_MISMATCH])
		return explain_source_bytes(totals, &stream->unit, &stream->pipeline.follower.rules,
					    error);
	error_set(error, CST_ERROR_EMPTY,
		  totals->gaps[CST_GAP_NO_IMAGE] ? "no code for the traced addresses"
						 : "the code is not what ran");
	return error_hint(error, "check that read_memory gives the code at each gap's address");
}
