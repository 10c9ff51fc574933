/* SPDX-License-Identifier: Apache-2.0 */
#include "common/util/sorted.h"
#include "decoder/engine/decoder-private.h"
#include "decoder/index/index.h"

/* Who goes back by less than this is likely stepping, and will do it again. */
enum { BOOKMARK_DISTANCE = 2048 };

/* A @state of NULL is the start of the capture. */
static int restore(struct cst_stacks *stacks, struct cst_decoder *decoder, const uint8_t *state,
		   size_t size, struct cst_error **error)
{
	struct stacks_archive archive = { .stacks = stacks };

	if (stacks_start_over(stacks, error) < 0)
		return -1;
	if (state) {
		archive.archive = archive_to_read(state, size);
		archive_stacks(&archive);
	}
	if (archive.archive.has_failed) {
		stacks->sink.has_failed = true;
		return error_no_memory(error);
	}
	return cst_decoder_seek(decoder, stacks->sink.position, error);
}

int index_enter_interval(struct cst_stacks *stacks, struct cst_decoder *decoder, size_t interval,
			 struct cst_error **error)
{
	const struct stack_checkpoint *checkpoint;

	if (!interval)
		return restore(stacks, decoder, NULL, 0, error);
	checkpoint = &decoder->index->tables.stacks.items[interval - 1];
	return restore(stacks, decoder, checkpoint->state, checkpoint->size, error);
}

static int feed_up_to(struct cst_stacks *stacks, struct cst_decoder *decoder, cst_position position,
		      struct cst_error **error)
{
	const struct cst_record *records;

	while (stacks->sink.position < position) {
		ssize_t count =
			seek_read(decoder, position - stacks->sink.position, &records, error);

		decoder->has_failed = count < 0;
		if (count <= 0)
			return (int)count;
		if (cst_stacks_feed(stacks, records, count, error) < 0)
			return -1;
	}
	return 0;
}

static void leave_bookmark(struct cst_stacks *stacks)
{
	struct stacks_archive archive = { .stacks = stacks };

	archive_stacks(&archive);
	free(stacks->bookmark.state);
	stacks->bookmark.position = archive.archive.has_failed ? 0 : stacks->sink.position;
	stacks->bookmark.size = archive.archive.written.count;
	stacks->bookmark.state = TAKE(archive.archive.written.items);
	stacks_archive_release(&archive);
}

/* Goes to a place from which @position is soon reached. */
static int start_near(struct cst_stacks *stacks, struct cst_decoder *decoder, size_t interval,
		      cst_position position, struct cst_error **error)
{
	bool is_step = stacks->sink.position - position < BOOKMARK_DISTANCE;

	if (stacks->bookmark.position && position - stacks->bookmark.position <= BOOKMARK_DISTANCE)
		return restore(stacks, decoder, stacks->bookmark.state, stacks->bookmark.size,
			       error);
	if (index_enter_interval(stacks, decoder, interval, error) < 0)
		return -1;
	if (!is_step || position - stacks->sink.position <= BOOKMARK_DISTANCE)
		return 0;
	if (feed_up_to(stacks, decoder, position - BOOKMARK_DISTANCE, error) < 0)
		return -1;
	leave_bookmark(stacks);
	return 0;
}

int cst_stacks_seek(struct cst_stacks *stacks, struct cst_decoder *decoder, cst_position position,
		    struct cst_error **error)
{
	const struct index_tables *tables = decoder->index ? &decoder->index->tables : NULL;
	size_t interval = tables ? PARTITION_POINT(i, tables->stacks.count,
						   tables->stacks.items[i].position <= position)
				 : 0;
	cst_position start = interval ? tables->stacks.items[interval - 1].position : 0;
	bool can_go_on = start <= stacks->sink.position && stacks->sink.position <= position;

	if (stacks->sites.decoder != decoder || stacks->capture_count != 1 || stacks->sink.listen)
		return error_set(
			error, CST_ERROR_BAD_ARGUMENT,
			"stacks that seek must follow just this decoder, with no listener");
	if ((can_go_on ? cst_decoder_seek(decoder, stacks->sink.position, error)
		       : start_near(stacks, decoder, interval, position, error)) < 0)
		return -1;
	return feed_up_to(stacks, decoder, position, error);
}
