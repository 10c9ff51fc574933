/* SPDX-License-Identifier: Apache-2.0 */
/* Surveys trace as it arrives, holding back only what a slip could still prove wrong. */
#include <time.h>

#include "decoder/input/raw/live-window.h"
#include "decoder/input/raw/sequel.h"

enum {
	/* Bytes wait no longer than this for the ones that would confirm them. */
	PAUSE_MS = 100,
	/* A reading with faults must have held for this many bytes, or through this long a silence.
	 */
	ENOUGH_BYTES = 1024,
	LONG_PAUSE_MS = 1000,
	/* A reading with none must be longer than a frame, unless a pause has ended it. */
	ENOUGH_CLEAN_BYTES = 4 * FRAME_SIZE,
};

struct live {
	struct sequel sequel;
	struct live_window window;
	struct trace_piece first; /* which opening has surveyed already */
	uint64_t pause_due;
};

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

/* Returns 1 with a piece, 0 if that needs more bytes, or -1. */
static int take_piece(struct live *live, enum supply supply, struct trace_piece *piece,
		      struct cst_error **error)
{
	struct survey *survey = live->sequel.survey;
	struct survey_run run;
	uint64_t before;

	do {
		before = survey->position;
		run = survey_step(survey, live_window_from(&live->window, before), supply);
	} while (!run.size && survey->position > before);
	if (!run.size)
		return 0;
	*piece = (struct trace_piece){ span_first(live_window_from(&live->window, run.offset),
						  run.size),
				       run.offset, 0, run.follows_loss, run.follows_damage };
	return survey_add_sources(survey, true, error) ?: 1;
}

static int wait_for_piece(struct live *live, struct trace_piece *piece, struct cst_error **error)
{
	struct live_window *window = &live->window;
	bool is_stuck = false;

	for (;;) {
		bool pauses = now_ms() >= live->pause_due;
		enum supply supply = pauses ? SUPPLY_PAUSES : SUPPLY_GOES_ON;
		int result =
			take_piece(live, window->has_ended ? SUPPLY_ENDS : supply, piece, error);

		if (pauses)
			live->pause_due = now_ms() + PAUSE_MS;
		if (result || window->has_ended)
			return result;
		live_window_drop(window, live->sequel.survey->position);
		is_stuck = !window->size || (pauses && is_stuck);
		result = live_window_read(window, is_stuck ? WAIT_FOR_EVER : PAUSE_MS, error);
		if (result < 0)
			return -1;
		is_stuck = !result;
		/* Bytes that end a silence are given their own time to be confirmed. */
		if (result && now_ms() > live->pause_due + PAUSE_MS)
			live->pause_due = now_ms() + PAUSE_MS;
	}
}

static int next_piece(struct sequel *sequel, struct trace_piece *piece, struct cst_error **error)
{
	struct live *live = (struct live *)sequel;
	int result = 1;

	*piece = live->first;
	live->first.bytes.size = 0;
	if (!piece->bytes.size)
		result = wait_for_piece(live, piece, error);
	if (result > 0)
		sequel->survey->capture->fragments.items->size += piece->bytes.size;
	if (result)
		return result;
	survey_warn_of_damage(sequel->survey);
	return 0;
}

/* Reads for a moment after the first byte to come. Gives how long the input has then been silent,
 * or -1. */
static int gather(struct live_window *window, int wait_ms, struct cst_error **error)
{
	int result = live_window_read(window, wait_ms, error);
	uint64_t end = now_ms() + PAUSE_MS;

	if (result == 0)
		return wait_ms == WAIT_FOR_EVER ? 0 : wait_ms;
	while (result > 0 && now_ms() < end)
		result = live_window_read(window, PAUSE_MS, error);
	return result < 0 ? -1 : (result ? 0 : PAUSE_MS);
}

static bool is_settled(const struct framing_answer *answer, size_t size, int silence_ms)
{
	if (!answer->score.packets)
		return false;
	if (size >= ENOUGH_BYTES || silence_ms >= LONG_PAUSE_MS)
		return true;
	return !answer->score.faults && (size >= ENOUGH_CLEAN_BYTES || silence_ms >= PAUSE_MS);
}

/* Returns 1 once the survey has begun, 0 if the input ends first, or -1. */
static int find_reading(struct survey *survey, struct live_window *window, struct cst_error **error)
{
	for (int wait_ms = window->size ? 0 : WAIT_FOR_EVER;;) {
		int silence = gather(window, wait_ms ?: PAUSE_MS, error), check;
		struct framing_answer answer;
		struct span sample;

		if (silence < 0 || window->has_ended)
			return MIN(silence, 0);
		live_window_drop(window, survey->first_byte);
		sample = span_first(live_window_from(window, window->offset), MAX_SCORED);
		answer = framing_search(&survey->question, sample, &survey->aligner);
		check = framing_check_answer(&survey->question, &answer, window->offset,
					     sample.size >= ENOUGH_BYTES ? error : NULL);
		if (check < 0 && sample.size >= ENOUGH_BYTES)
			return -1;
		if (check == 0 && is_settled(&answer, sample.size, silence)) {
			survey_begin(survey, &answer, sample, survey->first_byte);
			return 1;
		}
		if (sample.size == MAX_SCORED)
			survey->first_byte += MAX_SCORED / 2;
		wait_ms = silence >= LONG_PAUSE_MS ? WAIT_FOR_EVER : LONG_PAUSE_MS;
	}
}

static int start(struct live *live, struct stream *stream, struct cst_error **error)
{
	struct survey *survey = live->sequel.survey;
	struct cst_capture *capture = survey->capture;
	const struct fragment fragment = { .window = WINDOW_ALWAYS, .tid = TID_UNKNOWN };

	live->window.name = capture->buffers.items->name;
	if (capture_keep_descriptor(capture, take_fd(&stream->fd), error) < 0 ||
	    capture_add_fragment(capture, &fragment, error) < 0 ||
	    survey_describe(survey, survey->position, error) < 0)
		return -1;
	return take_piece(live, SUPPLY_PAUSES, &live->first, error) < 0 ? -1 : 1;
}

int sequel_add_live(struct survey *survey, struct stream *stream, bool follows,
		    struct cst_error **error)
{
	cleanup_free struct live *live = calloc(1, sizeof(*live));
	struct live_window *window;
	int result;

	if (!live)
		return error_no_memory(error);
	window = &live->window;
	*window = (struct live_window){ stream->name,
					stream->fd,
					follows && stream->is_regular,
					.bytes = survey->window,
					.size = stream->head_size,
					.capacity = sizeof(survey->window) };
	memcpy(window->bytes, stream->head, stream->head_size);
	live->sequel = (struct sequel){ survey, next_piece, true };
	result = find_reading(survey, window, error);
	if (result == 0)
		return stream_replace(stream, live_window_from(window, window->offset),
				      window->offset, error);
	if (result < 0 || start(live, stream, error) < 0)
		return -1;
	survey->capture->sequel = &TAKE(live)->sequel;
	return 1;
}
