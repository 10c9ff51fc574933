/* SPDX-License-Identifier: Apache-2.0 */
/* Goes through a buffer from front to back, and learns its sound runs and its sources. */
#pragma once

#include "decoder/input/raw/framing-search.h"
#include "decoder/input/raw/unit-poll.h"

/* How much of a buffer is held at once. */
enum { SURVEY_WINDOW = 4 * MAX_SCORED };

struct survey {
	struct cst_capture *capture;
	uint32_t buffer;
	struct guesses guesses;
	struct framing_question question;
	uint64_t first_byte; /* if the question has one */
	bool has_stated_ids; /* only those with a protocol among the guesses are wanted */
	uint8_t plain_id; /* what an unformatted source is called */

	struct aligner aligner;
	uint64_t position; /* of the next byte, in the buffer */
	bool has_run, has_noise;
	uint64_t breaks, lost_bytes;
	struct unit_poll polls[TRACE_ID_COUNT];
	bool is_sure[TRACE_ID_COUNT]; /* the search vouches for it */
	bool has_lost_start[TRACE_ID_COUNT]; /* it may be named before the first run */
	bool has_waited[TRACE_ID_COUNT]; /* it had bytes in a run before the last */
	bool is_source[TRACE_ID_COUNT];
	uint8_t window[SURVEY_WINDOW];
};

/* Sound frames, or unformatted bytes. */
struct survey_run {
	uint64_t offset, size;
	bool follows_loss; /* it starts inside a packet */
	bool follows_damage;
};

/* The caller fills in the guesses, and whatever else is stated. NULL when memory runs out. */
struct survey *survey_new(struct cst_capture *capture, uint32_t buffer, unsigned int allowed);
/* Takes on the answer for the @sample at @offset, and goes to where the trace starts. */
void survey_begin(struct survey *survey, const struct framing_answer *answer, struct span sample,
		  uint64_t offset);
/*
 * Steps over the start of @bytes, which lie at the survey's position, and gives the run there if
 * there is one. The position stays where it is if that needs more bytes.
 */
struct survey_run survey_step(struct survey *survey, struct span bytes, enum supply supply);

static inline bool survey_is_plain(const struct survey *survey)
{
	return survey->aligner.checker.scorer.framing == CST_FRAMING_NONE;
}

/* Whether @id is wanted and has been met, where 0 stands for unformatted bytes. */
bool survey_uses_id(const struct survey *survey, uint8_t id);
/* Makes a source of every wanted ID that has none yet. With @may_wait, more bytes are to come. */
int survey_add_sources(struct survey *survey, bool may_wait, struct cst_error **error);
/* Notes how the buffer is read among the capture's properties. */
int survey_describe(const struct survey *survey, uint64_t start, struct cst_error **error);
void survey_warn_of_damage(const struct survey *survey);
