/* SPDX-License-Identifier: Apache-2.0 */
/* Makes sources of the trace IDs that a survey has met. */
#include "decoder/input/raw/survey.h"

enum { LEAST_AMONG_NOISE = 128, LEAST_OF_USUAL_ITM = 16, LEAST_IF_NAMED_ONCE = 256 };

/* The options that would state @guess, as far as it differs from the protocol's default. */
static void list_registers(const struct guess *guess, char *text, size_t size)
{
	struct cst_unit typical;
	size_t used = 0;

	cst_unit_init(&typical, guess->unit.protocol);
	cst_unit_set_trace_id(&typical, cst_unit_trace_id(&guess->unit));
	text[0] = '\0';
	for (int id = 0; id < CST_REGISTER_COUNT && used < size; id++)
		if (guess->unit.registers[id] != typical.registers[id])
			used += snprintf(text + used, size - used, " --reg %s=%#x",
					 cst_register_name(id), guess->unit.registers[id]);
}

static void warn_of_guess(const struct survey *survey, const struct guess *guess)
{
	char registers[512];

	list_registers(guess, registers, sizeof(registers));
	capture_warn(survey->capture,
		     "the default registers do not fit %s, so its %s trace is read %s%s (%s)",
		     survey->question.name, cst_protocol_name(guess->unit.protocol),
		     guess->core ? "as that of a " : "with others", guess->core ?: "",
		     registers + (registers[0] == ' '));
}

static int add_source(struct survey *survey, uint8_t id, struct cst_error **error)
{
	const struct guess *guess = unit_poll_winner(&survey->polls[id], &survey->guesses, id);
	uint8_t trace_id = id ?: survey->plain_id;
	struct cst_unit unit = guess->unit;
	char name[32];
	int index;

	survey->is_source[id] = true;
	if (guess->cost && unit.protocol == survey->guesses.protocol &&
	    survey->guesses.profile != CST_PROFILE_M)
		warn_of_guess(survey, guess);
	cst_unit_set_trace_id(&unit, trace_id);
	snprintf(name, sizeof(name), "%s_0x%02x", cst_protocol_name(unit.protocol), trace_id);
	index = capture_add_source(survey->capture, name, &unit, -1, error);
	if (index < 0)
		return -1;
	/* A source that is added after the capture has opened needs this. */
	survey->capture->sources.items[index].processes = survey->capture->processes;
	return capture_route(survey->capture, survey->buffer, index, error) < 0 ? -1 : 0;
}

static bool is_usual_itm(const struct survey *survey, uint8_t id)
{
	return id == USUAL_ITM_ID &&
	       unit_poll_winner(&survey->polls[id], &survey->guesses, id)->unit.protocol ==
		       CST_PROTOCOL_ITM;
}

/* The edge of noise can name an ID. A source that has yet to sync may turn out to be another kind.
 */
static bool is_unproven(const struct survey *survey, uint8_t id, bool may_wait)
{
	const struct unit_poll *poll = &survey->polls[id];
	size_t evidence = unit_poll_evidence(poll, &survey->guesses, id);

	if (may_wait && !poll->bytes)
		return true;
	if (survey_is_plain(survey) || survey->has_stated_ids)
		return false;
	/* A frame that holds a slip can name any ID once, and so give it the frames after. */
	if (!may_wait && (survey->breaks || survey->aligner.has_lost) && poll->namings == 1 &&
	    poll->bytes < LEAST_IF_NAMED_ONCE && !unit_poll_is_over(poll, &survey->guesses, id))
		return true;
	if (survey->is_sure[id])
		return false;
	if (evidence)
		return survey->has_noise &&
		       evidence < (may_wait || is_usual_itm(survey, id) ? LEAST_OF_USUAL_ITM
									: LEAST_AMONG_NOISE);
	if (may_wait)
		return poll->bytes < FRAME_SIZE || survey->guesses.protocol == CST_PROTOCOL_ITM;
	return !unit_poll_is_over(poll, &survey->guesses, id) &&
	       (!poll->bytes || (poll->bytes < LEAST_AMONG_NOISE && survey->has_noise));
}

int survey_add_sources(struct survey *survey, bool may_wait, struct cst_error **error)
{
	for (int id = 0; id <= LAST_TRACE_ID; id++) {
		if (!survey_uses_id(survey, id) || survey->is_source[id])
			continue;
		if (!is_unproven(survey, id, may_wait)) {
			if (add_source(survey, id, error) < 0)
				return -1;
		} else if (!may_wait && survey->polls[id].bytes >= FRAME_SIZE) {
			capture_warn(survey->capture,
				     "the few bytes of trace ID 0x%02x in %s are taken for noise; "
				     "--trace-id=0x%02x reads them",
				     id, survey->question.name, id);
		}
	}
	return 0;
}
