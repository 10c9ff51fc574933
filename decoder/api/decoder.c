/* SPDX-License-Identifier: Apache-2.0 */
/* Making a decoder, and what it can be asked. */
#include <sched.h>

#include "common/util/sized.h"
#include "decoder/engine/decoder-private.h"
#include "decoder/engine/time-search.h"
#include "decoder/index/index.h"
#include "decoder/input/frozen-clock.h"

enum { MAX_JOBS = 256, BYTES_WORTH_A_THREAD = 256 << 10 };

static unsigned int count_jobs(const struct cst_capture *capture,
			       const struct cst_decoder_options *options)
{
	uint64_t bytes = cst_capture_trace_bytes(capture);
	unsigned int jobs = options->jobs;
	cpu_set_t cpus;

	if (!jobs)
		jobs = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : MAX_JOBS;
	return MIN(MIN(jobs, (unsigned int)MAX_JOBS), bytes / BYTES_WORTH_A_THREAD + 1);
}

int decoder_add_source(struct cst_decoder *decoder, uint16_t index, const uint64_t *tail_bytes,
		       struct cst_error **error)
{
	const struct cst_capture *capture = decoder->capture;
	const struct cst_source *described = &capture->sources.items[index].public;
	struct source_decoder *source = &decoder->sources[index];

	if (pipeline_check_unit(&described->unit, &source->rules, error) < 0)
		return error_prefix(error, "cannot decode %s", described->name);
	source->is_tail = tail_bytes && tail_bytes[index];
	source->fragments = (struct fragment_list){
		.capture = capture,
		.chunks = &decoder->chunks,
		.starts = fragment_list_starts(capture, tail_bytes ? tail_bytes[index] : 0),
		.buffers = calloc(capture->buffers.count / 8 + 1, 1),
		.source = index,
	};
	if (!source->fragments.starts || !source->fragments.buffers ||
	    !array_append(&decoder->selected, source) ||
	    !array_append(&decoder->merge.heap, source))
		return error_no_memory(error);
	return 0;
}

static enum merge_order choose_order(const struct cst_decoder *decoder)
{
	bool has_time = false;

	if (decoder->selected.count < 2)
		return MERGE_NONE;
	array_for_each(source, &decoder->selected) {
		if ((*source)->rules.waypoints && !(*source)->rules.has_timestamps)
			return MERGE_BY_FRAGMENT;
		has_time |= (*source)->rules.has_timestamps;
	}
	/* A streamed capture has none of its trace yet. */
	if (has_time && !decoder->capture->sequel && capture_has_frozen_clock(decoder->capture))
		return MERGE_BY_FRAGMENT;
	return has_time ? MERGE_BY_TIME : MERGE_BY_FRAGMENT;
}

static bool selects_time(const struct cst_capture *capture)
{
	return capture->selection.time_begin || capture->selection.time_end;
}

static int start_sources(struct cst_decoder *decoder, struct cst_error **error)
{
	const struct cst_capture *capture = decoder->capture;
	enum merge_order order = choose_order(decoder);

	for (size_t i = 0; i < capture->buffers.count; i++)
		array_for_each(source, &capture->buffers.items[i].sources)
			if (decoder->sources[*source].fragments.buffers)
				decoder->sources[*source].fragments.buffers[i / 8] |= 1 << i % 8;
	array_for_each(entry, &decoder->selected) {
		struct source_decoder *source = *entry;

		source->fragments.order = order;
		source->cursor.fragments = &source->fragments;
		if (selects_time(capture) && source->rules.has_timestamps &&
		    time_search_narrow(&source->fragments, &decoder->scratch, error) < 0)
			return -1;
	}
	return merge_restart(decoder, 0, error);
}

static int set_up(struct cst_decoder *decoder, const struct cst_decoder_options *options,
		  struct cst_error **error)
{
	const struct cst_capture *capture = decoder->capture;

	decoder->jobs = count_jobs(capture, options);
	block_table_init(&decoder->blocks);
	decoder->sources =
		calloc((capture->sequel ? CST_MAX_STREAMED_SOURCES : capture->sources.count) + 1,
		       sizeof(*decoder->sources));
	if (!decoder->sources || !chunk_index_init(&decoder->chunks, capture))
		return error_no_memory(error);
	if (graph_init(&decoder->scratch.graph, &decoder->blocks, error) < 0)
		return -1;
	for (size_t i = 0; i < capture->sources.count; i++)
		if (capture->sources.items[i].is_selected &&
		    decoder_add_source(decoder, i, options->tail_bytes, error) < 0)
			return -1;
	decoder->scratch.chunks.limit = 2 * decoder->selected.count - 1;
	if (options->index && index_attach(options->index, decoder, error) < 0)
		return -1;
	return start_sources(decoder, error);
}

struct cst_decoder *cst_decoder_new(const struct cst_capture *capture,
				    const struct cst_decoder_options *options,
				    struct cst_error **error)
{
	struct cst_decoder_options known;
	struct cst_decoder *decoder;

	if (options_copy(&known, sizeof(known), options, error) < 0)
		return NULL;
	decoder = calloc(1, sizeof(*decoder));
	if (!decoder) {
		error_no_memory(error);
		return NULL;
	}
	decoder->capture = capture;
	if (set_up(decoder, &known, error) == 0)
		return decoder;
	cst_decoder_free(decoder);
	return NULL;
}

void cst_decoder_free(struct cst_decoder *decoder)
{
	if (!decoder)
		return;
	worker_pool_free(decoder->pool);
	for (size_t i = 0; decoder->sources && i < decoder->capture->sources.count; i++) {
		cursor_free(&decoder->sources[i].cursor);
		batch_free(&decoder->sources[i].batch);
		free(decoder->sources[i].fragments.buffers);
		free(decoder->sources[i].fragments.starts);
	}
	free(decoder->sources);
	chunk_index_free(&decoder->chunks);
	array_free(&decoder->selected);
	array_free(&decoder->merge.heap);
	checkpoints_free(&decoder->own_checkpoints);
	batch_free(&decoder->rewind.batch);
	array_free(&decoder->rewind.contexts);
	array_free(&decoder->narrowing.sources);
	fault_list_free(&decoder->faults);
	worker_scratch_free(&decoder->scratch);
	block_table_free(&decoder->blocks);
	free(decoder);
}

const struct cst_capture *cst_decoder_capture(const struct cst_decoder *decoder)
{
	return decoder->capture;
}

const struct cst_block *cst_decoder_block(const struct cst_decoder *decoder, uint32_t block)
{
	return block_table_get(&decoder->blocks, block);
}

struct cst_path cst_decoder_path(const struct cst_decoder *decoder, uint32_t path)
{
	return path_table_get(&decoder->blocks.paths, path);
}

double cst_decoder_progress(const struct cst_decoder *decoder)
{
	const struct cst_capture *capture = decoder->capture;
	const struct narrowing *narrowing = &decoder->narrowing;
	double fragments = 0;

	if (narrowing->end)
		return (double)(decoder->position - narrowing->begin) /
		       (double)(narrowing->end - narrowing->begin);
	if (!decoder->merge.heap.count || !capture->fragments.count)
		return 1;
	array_for_each(source, &decoder->selected) {
		struct trace_position position = (*source)->cursor.position;

		fragments += (double)position.fragment;
		if (position.offset)
			fragments += (double)position.offset /
				     (double)capture->fragments.items[position.fragment].size;
	}
	return fragments / (double)(capture->fragments.count * decoder->selected.count);
}

void cst_decoder_totals_sized(const struct cst_decoder *decoder, size_t source,
			      struct cst_totals *totals, size_t size)
{
	struct cst_totals sum = { 0 };

	if (source < decoder->capture->sources.count)
		sum = decoder->sources[source].totals;
	else if (source == CST_ALL_SOURCES)
		array_for_each(each, &decoder->selected)
			totals_add(&sum, &(*each)->totals);
	result_copy(totals, size, &sum, sizeof(sum));
}

const struct cst_image_fault *cst_decoder_image_fault(const struct cst_decoder *decoder,
						      size_t index)
{
	return index < decoder->faults.ordered.count ? &decoder->faults.ordered.items[index]->public
						     : NULL;
}

const char *cst_gap_reason_name(enum cst_gap_reason reason)
{
	static const char *const names[CST_GAP_REASON_COUNT] = {
		[CST_GAP_NO_IMAGE] = "no-image",
		[CST_GAP_IMAGE_MISMATCH] = "image-mismatch",
		[CST_GAP_OVERFLOW] = "overflow",
		[CST_GAP_WRAPPED] = "wrapped",
		[CST_GAP_TRUNCATED] = "truncated",
		[CST_GAP_BAD_PACKET] = "bad-packet",
		[CST_GAP_UNKNOWN_PATH] = "unknown-path",
	};

	return (unsigned int)reason < COUNT_OF(names) ? names[reason] : "unknown";
}
