/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/gdb/playback.h"

#include <cstrace/instruction.h>

/* A source that has been silent about the time for this many records does not know it. */
enum { TIMESTAMP_REACH = 1 << 20 };

bool moment_advance(struct moment *moment, enum direction direction)
{
	const struct cst_block *block = moment->block;
	size_t at = moment->pc - moment->start, next = 0;

	if (!block || at == (direction == FORWARDS ? (size_t)block->size - block->last_size : 0))
		return false;
	if (direction == FORWARDS)
		next = at + cst_block_instruction_size(block, at);
	/* T32 instructions have two sizes, so they can only be counted off from the start. */
	while (direction == BACKWARDS && next + cst_block_instruction_size(block, next) < at)
		next += cst_block_instruction_size(block, next);
	moment->pc = moment->start + next;
	return true;
}

bool playback_can_stand_at(const struct playback *playback, const struct found_record *sighting)
{
	return sighting->block ||
	       (playback->has_crash && sighting->position == playback->crash.position);
}

struct moment playback_moment_of(const struct playback *playback,
				 const struct found_record *sighting, enum direction direction)
{
	const struct cst_block *block = sighting->block;
	uint64_t start = sighting->record.address;

	if (!block)
		return playback->crash;
	return (struct moment){
		.position = sighting->position,
		.block = block,
		.start = start,
		.pc = direction == FORWARDS ? start : start + block->size - block->last_size,
		.runner = sighting->runner,
		.source = sighting->record.source,
		.isa = block->isa,
	};
}

struct record_search playback_search(const struct playback *playback, cst_position from,
				     enum direction direction, struct thread_scope scope)
{
	return (struct record_search){
		.direction = direction,
		.begin = direction == FORWARDS ? from : 0,
		.end = direction == FORWARDS ? cst_index_end(playback->index) : from,
		.scope = scope,
		.kinds = 1 << CST_RECORD_RANGE | 1 << CST_RECORD_EXCEPTION,
	};
}

static int test_instruction(void *playback, const struct found_record *sighting,
			    UNUSED struct cst_error **error)
{
	return sighting->is_in_scope && playback_can_stand_at(playback, sighting) ? VERDICT_MATCH
										  : VERDICT_NEVER;
}

int playback_find_instruction(struct playback *playback, struct record_search search,
			      struct moment *moment, struct cst_error **error)
{
	struct found_record found;
	int result;

	search.test = test_instruction;
	search.context = playback;
	result = scanner_find(&playback->scanner, &search, &found, error);
	if (result == SCAN_FOUND)
		*moment = playback_moment_of(playback, &found, search.direction);
	return result;
}

static int test_source(void *source, const struct found_record *sighting,
		       UNUSED struct cst_error **error)
{
	return sighting->record.source == *(uint16_t *)source ? VERDICT_MATCH : VERDICT_NO;
}

int playback_time(struct playback *playback, const struct moment *moment, enum direction direction,
		  uint64_t *time, struct cst_error **error)
{
	struct record_search search =
		playback_search(playback, moment->position, direction, (struct thread_scope){ 0 });
	uint16_t source = moment->source;
	struct found_record found;
	int result;

	if (!cst_capture_has_timestamps(playback->capture))
		return 0;
	search.begin = MAX(search.begin, moment->position - MIN(moment->position, TIMESTAMP_REACH));
	search.end = MIN(search.end, moment->position + TIMESTAMP_REACH);
	search.kinds = 1 << CST_RECORD_TIMESTAMP;
	search.test = test_source;
	search.context = &source;
	result = scanner_find(&playback->scanner, &search, &found, error);
	if (result == SCAN_FOUND)
		*time = cst_capture_time(playback->capture, found.record.value);
	return result;
}

static int test_any(UNUSED void *context, UNUSED const struct found_record *sighting,
		    UNUSED struct cst_error **error)
{
	return VERDICT_MATCH;
}

int playback_find_time(struct playback *playback, uint64_t time, cst_position *position,
		       struct cst_error **error)
{
	struct record_search search = { FORWARDS, .kinds = 1 << CST_RECORD_TIMESTAMP,
					.test = test_any };
	cst_position low = 0, high = cst_index_end(playback->index);
	bool is_found = false;

	while (low < high) {
		struct found_record found;
		int result;

		search.begin = low + (high - low) / 2;
		search.end = high;
		if ((result = scanner_find(&playback->scanner, &search, &found, error)) < 0)
			return -1;
		if (result && cst_capture_time(playback->capture, found.record.value) < time) {
			low = found.position + 1;
			continue;
		}
		high = search.begin;
		is_found |= result;
		*position = result ? found.position : *position;
	}
	return is_found ? 0 : error_set(error, CST_ERROR_EMPTY, "the trace ends before that time");
}

/* The crash is its thread's last instruction, unless the trace has the exception too. */
static int place_crash(struct playback *playback, const struct cst_crash_site *site,
		       struct cst_error **error)
{
	const struct cst_thread *thread;
	struct thread_scope scope = { 0 };
	int result;

	if (playback_seek_stacks(playback, site->position - 1, error) < 0)
		return -1;
	thread = cst_stacks_thread(playback->stacks, site->thread);
	scope.thread = thread_number(thread->tid, thread->source);
	result = playback_find_instruction(
		playback, playback_search(playback, site->position, BACKWARDS, scope),
		&playback->crash, error);
	if (result <= 0)
		return result;
	if (site->exception) {
		playback->crash.position = site->position - 1;
		playback->crash.block = NULL;
		playback->crash.start = playback->crash.pc = site->address;
		playback->crash.source = thread->source;
	}
	/* The program lives on after a trigger, so that is only the place to begin at. */
	playback->has_crash = !site->trigger;
	playback->is_oops = site->is_oops;
	playback->fatal_exception = site->exception;
	playback->now = playback->crash;
	return 1;
}

static int go_to_end(struct playback *playback, struct cst_error **error)
{
	struct record_search all =
		playback_search(playback, cst_index_end(playback->index), BACKWARDS,
				(struct thread_scope){ .is_everything = true });
	int result = playback_find_instruction(playback, all, &playback->now, error);

	if (result)
		return MIN(result, 0);
	error_set(error, CST_ERROR_EMPTY, "the trace holds no instruction to stand at");
	return error_hint(error, "'cstrace info' says where the trace was lost");
}

static int go_to_start_point(struct playback *playback, struct cst_error **error)
{
	cleanup_error struct cst_error *cause = NULL;
	const struct cst_crash_site *site = cst_index_find_crash(playback->index, &cause);
	int result;

	if (!site && cst_error_code(cause) != CST_ERROR_EMPTY)
		return error_move(error, &cause);
	result = site ? place_crash(playback, site, error) : 0;
	return result ? MIN(result, 0) : go_to_end(playback, error);
}

int playback_init(struct playback *playback, const struct cst_capture *capture,
		  struct cst_index *index, unsigned int jobs, struct cst_error **error)
{
	struct cst_decoder_options options = { sizeof(options), jobs, .index = index };

	playback->capture = capture;
	playback->index = index;
	if (scanner_init(&playback->scanner, capture, &options, error) < 0)
		return -1;
	options.jobs = 1;
	if (!(playback->stack_decoder = cst_decoder_new(capture, &options, error)) ||
	    !(playback->stacks = cst_stacks_new(NULL, error)) ||
	    cst_stacks_start(playback->stacks, playback->stack_decoder, error) < 0)
		return -1;
	return go_to_start_point(playback, error);
}

void playback_release(struct playback *playback)
{
	array_free(&playback->frames);
	cst_stacks_free(playback->stacks);
	cst_decoder_free(playback->stack_decoder);
	scanner_release(&playback->scanner);
}
