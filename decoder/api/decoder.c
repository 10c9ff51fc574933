/* SPDX-License-Identifier: Apache-2.0 */
/* Making a decoder, and what it can be asked. merge.c reads from it. */
#include <sched.h>

#include "decoder/api/decoder-private.h"
#include "decoder/api/options.h"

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

static int add_lane(struct cst_decoder *decoder, uint16_t index, const uint64_t *tail_bytes,
		    struct cst_error **error)
{
	const struct cst_capture *capture = decoder->capture;
	const struct source *source = &capture->sources.items[index];
	struct lane *lane = &decoder->lanes[index];

	if (pipeline_check_unit(&source->public.unit, &lane->rules, error) < 0)
		return error_prefix(error, "cannot decode %s", source->public.name);
	lane->route = (struct route){
		.capture = capture,
		.chunks = &decoder->chunks,
		.starts = route_starts(capture, tail_bytes ? tail_bytes[index] : 0),
		.buffers = calloc(capture->buffers.count / 8 + 1, 1),
		.source = index,
	};
	if (!lane->route.starts || !lane->route.buffers ||
	    !array_append(&decoder->selected, lane) || !array_append(&decoder->heap, lane))
		return error_no_memory(error);
	return 0;
}

static enum merge_order choose_order(const struct cst_decoder *decoder)
{
	bool has_time = false;

	if (decoder->selected.count < 2)
		return MERGE_NONE;
	array_for_each(lane, &decoder->selected) {
		if ((*lane)->rules.waypoints && !(*lane)->rules.has_timestamps)
			return MERGE_BY_FRAGMENT;
		has_time |= (*lane)->rules.has_timestamps;
	}
	return has_time ? MERGE_BY_TIME : MERGE_BY_FRAGMENT;
}

static void start_lanes(struct cst_decoder *decoder)
{
	const struct cst_capture *capture = decoder->capture;
	enum merge_order order = choose_order(decoder);

	for (size_t i = 0; i < capture->buffers.count; i++)
		array_for_each(source, &capture->buffers.items[i].sources)
			if (decoder->lanes[*source].route.buffers)
				decoder->lanes[*source].route.buffers[i / 8] |= 1 << i % 8;
	array_for_each(entry, &decoder->selected) {
		struct lane *lane = *entry;

		lane->route.order = order;
		cursor_seek(&lane->cursor, &lane->route, route_from(&lane->route, 0));
		lane->stretch_end = lane->cursor.place;
		lane->is_between_stretches = true;
	}
}

static int set_up(struct cst_decoder *decoder, const struct cst_decoder_options *options,
		  struct cst_error **error)
{
	const struct cst_capture *capture = decoder->capture;
	unsigned int jobs = count_jobs(capture, options);

	block_table_init(&decoder->blocks);
	decoder->lanes = calloc(capture->sources.count + 1, sizeof(*decoder->lanes));
	if (!decoder->lanes || !chunk_index_init(&decoder->chunks, capture))
		return error_no_memory(error);
	if (graph_init(&decoder->bench.graph, &decoder->blocks, error) < 0)
		return -1;
	for (size_t i = 0; i < capture->sources.count; i++)
		if (capture->sources.items[i].is_selected &&
		    add_lane(decoder, i, options->tail_bytes, error) < 0)
			return -1;
	start_lanes(decoder);
	decoder->bench.chunks.limit = 2 * decoder->selected.count - 1;
	if (jobs < 2 || !decoder->selected.count)
		return 0;
	decoder->crew = crew_new(decoder->selected.items, decoder->selected.count, jobs,
				 &decoder->blocks, error);
	return decoder->crew ? 0 : -1;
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
	crew_free(decoder->crew);
	for (size_t i = 0; decoder->lanes && i < decoder->capture->sources.count; i++) {
		cursor_free(&decoder->lanes[i].cursor);
		batch_free(&decoder->lanes[i].batch);
		free(decoder->lanes[i].route.buffers);
		free(decoder->lanes[i].route.starts);
	}
	free(decoder->lanes);
	chunk_index_free(&decoder->chunks);
	array_free(&decoder->selected);
	array_free(&decoder->heap);
	fault_list_free(&decoder->faults);
	workbench_free(&decoder->bench);
	block_table_free(&decoder->blocks);
	free(decoder);
}

const struct cst_block *cst_decoder_block(const struct cst_decoder *decoder, uint32_t block)
{
	return block_table_get(&decoder->blocks, block);
}

double cst_decoder_progress(const struct cst_decoder *decoder)
{
	const struct cst_capture *capture = decoder->capture;
	double fragments = 0;

	if (!decoder->heap.count || !capture->fragments.count)
		return 1;
	array_for_each(lane, &decoder->selected) {
		struct place place = (*lane)->cursor.place;

		fragments += (double)place.fragment;
		if (place.offset)
			fragments += (double)place.offset /
				     (double)capture->fragments.items[place.fragment].size;
	}
	return fragments / (double)(capture->fragments.count * decoder->selected.count);
}

void totals_add(struct cst_totals *sum, const struct cst_totals *more)
{
	sum->bytes += more->bytes;
	sum->syncs += more->syncs;
	sum->instructions += more->instructions;
	sum->messages += more->messages;
	for (int i = 0; i < CST_GAP_REASON_COUNT; i++)
		sum->gaps[i] += more->gaps[i];
}

void cst_decoder_totals(const struct cst_decoder *decoder, size_t source, struct cst_totals *totals)
{
	*totals = (struct cst_totals){ 0 };
	if (source < decoder->capture->sources.count)
		*totals = decoder->lanes[source].totals;
	else if (source == CST_ALL_SOURCES)
		array_for_each(lane, &decoder->selected)
			totals_add(totals, &(*lane)->totals);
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
