/* SPDX-License-Identifier: Apache-2.0 */
/* Makes an index by following the stacks through the whole capture. */
#include "common/util/sorted.h"
#include "decoder/engine/decoder-private.h"
#include "decoder/index/call-census.h"

/* Checkpoints of deep or many stacks come further apart, to keep the index this much smaller. */
enum { TRACE_BYTES_FOR_A_BYTE = 40 };

struct index_builder {
	const struct cst_index_options *options;
	struct cst_decoder *decoder;
	struct stacks_archive states; /* one after another */
	struct call_census census;
	struct index_tables tables;
	ARRAY(uint64_t) instructions; /* by stack checkpoint and then by source */
	size_t record_checkpoints; /* those that have been seen */
	uint64_t size; /* of the index so far */
};

static bool take_checkpoint(struct index_builder *builder)
{
	struct cst_stacks *stacks = builder->states.stacks;
	size_t before = builder->states.archive.written.count, size;

	for (size_t i = 0; i < stacks->capture->sources.count; i++) {
		struct cpu_state *cpu = i < stacks->cpus.count ? stacks->cpus.items[i] : NULL;

		if (cpu)
			clock_deliver_known(&cpu->clock);
		if (!array_append(&builder->instructions, cpu ? cpu->clock.instructions : 0))
			return false;
	}
	archive_stacks(&builder->states);
	size = builder->states.archive.written.count - before;
	if (!array_append(&builder->tables.stacks,
			  (struct stack_checkpoint){ stacks->sink.position, .size = size }) ||
	    !call_census_end_interval(&builder->census, stacks, builder->tables.stacks.count - 1,
				      &size))
		return false;
	builder->size += size;
	return !builder->states.archive.has_failed;
}

/* Just after one of the decoder's, so that one seek serves both. */
static bool is_checkpoint_due(struct index_builder *builder)
{
	const struct cst_index_options *options = builder->options;
	size_t count = builder->decoder->own_checkpoints.positions.count;
	struct cst_totals totals;

	if (LIKELY(count == builder->record_checkpoints))
		return false;
	builder->record_checkpoints = count;
	if (options->show_progress)
		options->show_progress(options->context, cst_decoder_progress(builder->decoder));
	cst_decoder_totals(builder->decoder, CST_ALL_SOURCES, &totals);
	return builder->size <= totals.bytes / TRACE_BYTES_FOR_A_BYTE;
}

/* After a timestamp no event waits for its time, so the state is small. */
static size_t best_place(const struct cst_record *records, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (records[i].kind == CST_RECORD_TIMESTAMP)
			return i + 1;
	return count;
}

static int read_capture(struct index_builder *builder, struct cst_error **error)
{
	struct cst_stacks *stacks = builder->states.stacks;
	const struct cst_record *records;
	ssize_t count;

	if (cst_stacks_start(stacks, builder->decoder, error) < 0 ||
	    cst_decoder_seek(builder->decoder, 0, error) < 0)
		return -1;
	while ((count = cst_decoder_read(builder->decoder, &records, error)) > 0) {
		size_t before = is_checkpoint_due(builder) ? best_place(records, count) : 0;

		if (before && (cst_stacks_feed(stacks, records, before, error) < 0 ||
			       !take_checkpoint(builder)))
			return error_no_memory(error);
		if (cst_stacks_feed(stacks, records + before, count - before, error) < 0)
			return -1;
	}
	if (count < 0)
		return -1;
	return take_checkpoint(builder) ? cst_stacks_finish(stacks, error) : error_no_memory(error);
}

static size_t interval_of(const struct index_builder *builder, const struct slowest_call *call)
{
	size_t sources = builder->decoder->capture->sources.count;

	return PARTITION_POINT(i, builder->tables.stacks.count - 1,
			       builder->instructions.items[i * sources + call->source] <
				       call->source_instructions);
}

static bool fill_tables(struct index_builder *builder)
{
	const uint8_t *state = builder->states.archive.written.items;

	builder->tables.records = builder->decoder->own_checkpoints;
	builder->decoder->own_checkpoints = (struct checkpoints){ 0 };
	array_for_each(checkpoint, &builder->tables.stacks) {
		checkpoint->state = state;
		state += checkpoint->size;
	}
	for (size_t i = 0; i < builder->census.histories.count; i++) {
		struct function_history *history = &builder->census.histories.items[i];

		if (!history->calls.written.count)
			continue;
		history->slowest.interval = interval_of(builder, &history->slowest);
		if (!array_append(&builder->tables.functions,
				  (struct indexed_function){
					  stacks_store_function(&builder->states, i),
					  history->calls.written.items,
					  history->calls.written.count, history->slowest }))
			return false;
	}
	return !builder->states.archive.has_failed;
}

static int write_tables(struct index_builder *builder, struct archive *archive,
			struct cst_error **error)
{
	if (!fill_tables(builder))
		return error_no_memory(error);
	archive_index_tables(archive, &builder->tables);
	return archive->has_failed ? error_no_memory(error) : 0;
}

int index_build(const struct cst_capture *capture, const struct cst_index_options *options,
		struct archive *archive, struct cst_error **error)
{
	struct index_builder builder = { options, .census.capture = capture };
	struct cst_decoder_options decoding = { sizeof(decoding), .jobs = options->jobs };
	struct cst_stacks_options following = { sizeof(following), .listen = call_census_listen,
						.listener = &builder.census };
	int result = -1;

	builder.decoder = cst_decoder_new(capture, &decoding, error);
	builder.states.stacks = cst_stacks_new(&following, error);
	if (builder.decoder && builder.states.stacks)
		result = read_capture(&builder, error) ?: write_tables(&builder, archive, error);
	array_free(&builder.instructions);
	index_tables_free(&builder.tables);
	call_census_release(&builder.census);
	stacks_archive_release(&builder.states);
	cst_stacks_free(builder.states.stacks);
	cst_decoder_free(builder.decoder);
	return result;
}
