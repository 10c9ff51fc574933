/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/index/index.h"

#include "common/util/sized.h"
#include "decoder/engine/decoder-private.h"
#include "decoder/index/cache.h"

DEFINE_CLEANUP(struct cst_index *, cst_index_free)

static void archive_source_checkpoint(struct archive *archive, struct source_checkpoint *state)
{
	ARCHIVE(archive, state->restart.position.fragment);
	ARCHIVE(archive, state->restart.position.offset);
	ARCHIVE(archive, state->restart.warm_up);
	ARCHIVE(archive, state->records);
	ARCHIVE(archive, state->marks);
	ARCHIVE(archive, state->key);
}

static void archive_indexed_function(struct archive *archive, struct indexed_function *function)
{
	archive_function(archive, &function->stored);
	function->calls = archive_bytes(archive, function->calls, &function->size);
	ARCHIVE(archive, function->slowest.duration);
	ARCHIVE(archive, function->slowest.instructions);
	ARCHIVE(archive, function->slowest.source_instructions);
	ARCHIVE(archive, function->slowest.source);
	ARCHIVE(archive, function->slowest.interval);
}

void archive_index_tables(struct archive *archive, struct index_tables *tables)
{
	ARCHIVE_LENGTH(archive, &tables->records.positions);
	array_for_each(position, &tables->records.positions)
		ARCHIVE(archive, *position);
	ARCHIVE_LENGTH(archive, &tables->records.states);
	array_for_each(state, &tables->records.states)
		archive_source_checkpoint(archive, state);
	ARCHIVE_LENGTH(archive, &tables->stacks);
	array_for_each(checkpoint, &tables->stacks) {
		ARCHIVE(archive, checkpoint->position);
		checkpoint->state = archive_bytes(archive, checkpoint->state, &checkpoint->size);
	}
	ARCHIVE_LENGTH(archive, &tables->functions);
	array_for_each(function, &tables->functions)
		archive_indexed_function(archive, function);
}

void index_tables_free(struct index_tables *tables)
{
	checkpoints_free(&tables->records);
	array_free(&tables->stacks);
	array_free(&tables->functions);
}

/* Takes @bytes, which may be NULL. */
static bool load(struct cst_index *index, uint8_t *bytes, size_t size)
{
	struct archive archive;

	if (!bytes)
		return false;
	archive = archive_to_read(bytes, size);
	archive_index_tables(&archive, &index->tables);
	if (!archive.has_failed && index->tables.stacks.count) {
		index->bytes = bytes;
		return true;
	}
	index_tables_free(&index->tables);
	free(bytes);
	return false;
}

struct cst_index *cst_index_open(const struct cst_capture *capture,
				 const struct cst_index_options *options, struct cst_error **error)
{
	CLEANUP(cst_index_free) struct cst_index *index = calloc(1, sizeof(*index));
	struct cst_index_options known;
	struct archive built = { 0 };
	uint64_t key;
	uint8_t *cached;
	size_t size = 0;

	if (!index)
		return (void)error_no_memory(error), NULL;
	if (options_copy(&known, sizeof(known), options, error) < 0)
		return NULL;
	index->capture = capture;
	key = known.is_uncached ? NO_CACHE_KEY : index_cache_key(capture);
	cached = index_cache_read(key, &size);
	if (load(index, cached, size))
		return TAKE(index);
	if (index_build(capture, &known, &built, error) < 0) {
		array_free(&built.written);
		return NULL;
	}
	index_cache_write(key, built.written.items, built.written.count);
	if (!load(index, built.written.items, built.written.count))
		return (void)error_no_memory(error), NULL;
	return TAKE(index);
}

void cst_index_free(struct cst_index *index)
{
	if (!index)
		return;
	cst_call_reader_free(index->reader);
	cst_decoder_free(index->decoder);
	index_tables_free(&index->tables);
	free(index->bytes);
	free(index);
}

cst_position cst_index_end(const struct cst_index *index)
{
	return index->tables.stacks.items[index->tables.stacks.count - 1].position;
}

int index_attach(const struct cst_index *index, struct cst_decoder *decoder,
		 struct cst_error **error)
{
	bool has_tail = false;

	array_for_each(source, &decoder->selected)
		has_tail |= (*source)->is_tail;
	if (index->capture != decoder->capture || has_tail)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "an index serves only its own capture, read whole");
	decoder->index = index;
	decoder->checkpoints = &index->tables.records;
	return 0;
}

struct cst_decoder *index_new_decoder(const struct cst_index *index, struct cst_error **error)
{
	struct cst_decoder_options options = { sizeof(options), 1, .index = index };

	return cst_decoder_new(index->capture, &options, error);
}
