/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/survey.h"

#include <inttypes.h>

#include "common/util/text.h"
#include "decoder/input/raw/itm-start.h"
#include "decoder/protocol/itm/itm.h"

enum { POLLED_AT_ONCE = 16 << 10 };

struct survey *survey_new(struct cst_capture *capture, uint32_t buffer, unsigned int allowed)
{
	struct survey *survey = calloc(1, sizeof(*survey));

	if (!survey)
		return NULL;
	survey->capture = capture;
	survey->buffer = buffer;
	survey->question = (struct framing_question){ .name = capture->buffers.items[buffer].name,
						      .guesses = &survey->guesses,
						      .allowed = allowed };
	return survey;
}

void survey_begin(struct survey *survey, const struct framing_answer *answer, struct span sample,
		  uint64_t offset)
{
	struct aligner *aligner = &survey->aligner;
	bool is_first_sample = offset == survey->first_byte;

	survey->capture->buffers.items[survey->buffer].framing = answer->framing;
	aligner_init(aligner, &survey->guesses, answer->framing);
	memcpy(aligner->checker.scorer.is_known, answer->is_known, sizeof(answer->is_known));
	memcpy(survey->is_sure, answer->is_known, sizeof(answer->is_known));
	aligner->is_aligned |= is_first_sample || survey->question.has_first_byte;
	survey->position = survey->first_byte + (is_first_sample ? answer->start : 0);
	survey->has_noise = answer->start > 0;
	for (size_t i = 0; i < answer->start; i++)
		survey->has_lost_start[sample.bytes[i] >> 1] |= sample.bytes[i] & 1;
}

bool survey_uses_id(const struct survey *survey, uint8_t id)
{
	if (survey_is_plain(survey) || id == PADDING_ID)
		return survey_is_plain(survey) && id == PADDING_ID;
	if (survey->has_stated_ids)
		return survey->guesses.protocols[id] || survey->guesses.known[id];
	return survey->aligner.checker.scorer.is_known[id];
}

static struct span own_bytes(struct survey *survey, struct span run, uint8_t id)
{
	return survey_is_plain(survey)
		       ? span_first(run, MAX_SCORED)
		       : frame_scorer_take(&survey->aligner.checker.scorer, run, id);
}

/* Nothing marks the packets of an ITM with no syncs, so its first bytes must look like a start. */
static bool starts_inside_packet(struct survey *survey, struct span run, uint8_t id)
{
	const struct cst_unit *unit =
		survey->guesses.known[id]
			?: &unit_poll_winner(&survey->polls[id], &survey->guesses, id)->unit;
	struct frame_census census;

	if (survey_is_plain(survey) || unit->protocol != CST_PROTOCOL_ITM ||
	    !itm_sends_no_sync(unit))
		return false;
	frame_census_init(&census, survey->aligner.checker.scorer.framing);
	frame_census_add(&census, run.bytes, MIN(run.size, (size_t)MAX_SCORED));
	return census.unowned || survey->has_lost_start[id] ||
	       itm_find_start(own_bytes(survey, run, id));
}

static uint64_t count_namings(const struct survey *survey, struct span frames, uint8_t id)
{
	struct frame_census census;

	if (survey_is_plain(survey) || survey->polls[id].namings > 1)
		return 0;
	frame_census_init(&census, survey->aligner.checker.scorer.framing);
	frame_census_add(&census, frames.bytes, frames.size);
	return census.namings[id];
}

static void poll_units(struct survey *survey, struct span run, uint8_t id)
{
	struct unit_poll *poll = &survey->polls[id];
	enum cst_framing framing = survey->aligner.checker.scorer.framing;

	while (run.size && !survey->is_source[id] && !survey->guesses.known[id] &&
	       !unit_poll_is_over(poll, &survey->guesses, id)) {
		struct span part = span_first(run, POLLED_AT_ONCE);

		if (part.size < run.size && !survey_is_plain(survey))
			part.size = frames_whole_size(framing, part) ?: part.size;
		unit_poll_add(poll, &survey->guesses, survey->capture, id,
			      own_bytes(survey, part, id));
		poll->namings += count_namings(survey, part, id);
		run = span_from(run, part.size);
	}
}

/* A DSTREAM's blocks do not slip, so nothing checks their frames, and a count finds the IDs. */
static void find_dstream_ids(struct survey *survey, struct span run)
{
	struct frame_census census;
	uint64_t noise = 0;

	frame_census_init(&census, CST_FRAMING_DSTREAM);
	frame_census_add(&census, run.bytes, run.size);
	for (int id = LAST_TRACE_ID + 1; id < FLUSH_ID; id++)
		noise += census.bytes[id];
	for (int id = FIRST_TRACE_ID; id <= LAST_TRACE_ID; id++)
		survey->aligner.checker.scorer.is_known[id] |= census.bytes[id] > noise;
}

struct survey_run survey_step(struct survey *survey, struct span bytes, enum supply supply)
{
	enum cst_framing framing = survey->aligner.checker.scorer.framing;
	struct aligner_step step = aligner_next(&survey->aligner, bytes, supply);
	struct survey_run run = { survey->position + step.skipped, step.size, false,
				  step.follows_loss && survey->has_run };
	struct span frames = span_part(bytes, step.skipped, step.skipped + step.size);

	survey->position += step.skipped + step.size;
	survey->has_noise |= survey->aligner.has_lost;
	if (survey->has_run)
		survey->lost_bytes += frames_score_unread(framing, span_first(bytes, step.skipped));
	if (!run.size)
		return run;
	if (framing == CST_FRAMING_DSTREAM)
		find_dstream_ids(survey, frames);
	for (int id = 0; id <= LAST_TRACE_ID; id++) {
		if (!survey_uses_id(survey, id))
			continue;
		survey->has_waited[id] = survey->polls[id].bytes;
		poll_units(survey, frames, id);
		run.follows_loss |= !survey->has_run && starts_inside_packet(survey, frames, id);
	}
	survey->breaks += run.follows_damage;
	survey->has_run = true;
	return run;
}

int survey_describe(const struct survey *survey, uint64_t start, struct cst_error **error)
{
	struct manifest_property *property = array_push(&survey->capture->properties);
	const char *name = manifest_framing_names[survey->aligner.checker.scorer.framing];

	if (!property)
		return error_no_memory(error);
	property->name = strdup("framing");
	property->value = start ? text_format("%s, from byte %" PRIu64, name, start) : strdup(name);
	return property->name && property->value ? 0 : error_no_memory(error);
}

void survey_warn_of_damage(const struct survey *survey)
{
	uint64_t places = survey->breaks + (survey->has_run && survey->aligner.has_lost);

	if (places)
		capture_warn(survey->capture,
			     "%s has slipped or damaged frames in %" PRIu64
			     " place%s, where about %" PRIu64 " bytes are left out",
			     survey->question.name, places, places > 1 ? "s" : "",
			     survey->lost_bytes);
}
