/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/file-survey.h"

#include <inttypes.h>

enum {
	MAX_SAMPLES = 32, /* with something in them, in search of a first packet */
	SKIMMED_FROM = 16 << 20, /* a buffer of this size takes some milliseconds to go through */
	SURVEYED_START = SURVEY_WINDOW,
	CONVINCING_SIZE = 512,
	PROBES = 32,
	PROBE_SIZE = 4 << 10,
};

typedef ARRAY(struct survey_run) run_list;

static int read_window(struct survey *survey, const struct fragment *whole, uint64_t offset,
		       size_t most, struct span *bytes, struct cst_error **error)
{
	*bytes = (struct span){ survey->window, MIN(whole->size - offset, (uint64_t)most) };
	return capture_read(survey->capture, whole, offset, survey->window, bytes->size, error);
}

static int check_first_byte(const struct survey *survey, const struct fragment *whole,
			    struct cst_error **error)
{
	if (survey->first_byte < whole->size || !survey->first_byte)
		return 0;
	return error_set(error, CST_ERROR_BAD_ARGUMENT, "--first-byte lies past the end of %s",
			 survey->question.name);
}

int file_survey_begin(struct survey *survey, const struct fragment *whole, struct cst_error **error)
{
	uint64_t offset = survey->first_byte, best_offset = offset;
	struct framing_answer best = { 0 };
	struct span sample;
	int tried = 0;

	if (check_first_byte(survey, whole, error) < 0)
		return -1;
	do {
		struct framing_answer answer;

		if (read_window(survey, whole, offset, MAX_SCORED, &sample, error) < 0)
			return -1;
		/* A buffer that never filled holds zeros, and an idle port sends only syncs. */
		if (offset + sample.size < whole->size &&
		    !frames_score_unread(CST_FRAMING_TPIU, sample))
			continue;
		answer = framing_search(&survey->question, sample, &survey->aligner);
		if (!tried++ || answer.score.packets) {
			best = answer;
			best_offset = offset;
		}
	} while ((offset += MAX_SCORED) < whole->size && !best.score.packets &&
		 tried < MAX_SAMPLES);
	if (framing_check_answer(&survey->question, &best, best_offset, error) < 0 ||
	    read_window(survey, whole, best_offset, best.start, &sample, error) < 0)
		return -1;
	survey_begin(survey, &best, sample, best_offset);
	return 0;
}

static bool note_run(run_list *runs, struct survey_run run)
{
	if (!run.size)
		return true;
	if (!runs->count || run.follows_damage ||
	    runs->items[runs->count - 1].offset + runs->items[runs->count - 1].size != run.offset)
		return array_append(runs, run);
	runs->items[runs->count - 1].size += run.size;
	return true;
}

/* Goes at least as far as @end. @runs may be NULL. */
static int go_through(struct survey *survey, const struct fragment *whole, uint64_t end,
		      run_list *runs, struct cst_error **error)
{
	while (survey->position < MIN(end, whole->size)) {
		uint64_t start = survey->position, before;
		enum supply supply;
		struct span bytes;

		if (read_window(survey, whole, start, SURVEY_WINDOW, &bytes, error) < 0)
			return -1;
		supply = start + bytes.size == whole->size ? SUPPLY_ENDS : SUPPLY_GOES_ON;
		do {
			struct survey_run run;

			before = survey->position;
			run = survey_step(survey, span_from(bytes, before - start), supply);
			if (runs && !note_run(runs, run))
				return error_no_memory(error);
		} while (survey->position > before && survey->position < start + bytes.size);
	}
	return 0;
}

/* Among a port's syncs, there is no telling where in a frame the probe starts. */
static bool is_sound(struct survey *survey, struct span probe)
{
	struct frame_checker *checker = &survey->aligner.checker;
	size_t limit = probe.size - FRAME_CHECK_REACH;

	if (checker->scorer.framing == CST_FRAMING_TPIU)
		return frame_check_ids(checker, probe) >= limit;
	return frame_check(checker, probe, limit).at == probe.size;
}

/* A slip moves every frame from there on, so a few probes will meet it. */
static int is_sound_to_end(struct survey *survey, const struct fragment *whole,
			   struct cst_error **error)
{
	enum cst_framing framing = survey->aligner.checker.scorer.framing;
	uint64_t step =
		(whole->size - survey->position - PROBE_SIZE) / PROBES / FRAME_SIZE * FRAME_SIZE;

	if (!survey->aligner.is_aligned || !survey->has_run || survey->breaks)
		return 0;
	for (int i = 1;
	     i <= PROBES && framing != CST_FRAMING_NONE && framing != CST_FRAMING_DSTREAM; i++) {
		struct span probe;

		if (read_window(survey, whole, survey->position + i * step, PROBE_SIZE, &probe,
				error) < 0)
			return -1;
		if (!is_sound(survey, probe))
			return 0;
	}
	return 1;
}

static int add_extents(struct cst_capture *capture, const struct fragment *whole,
		       struct survey_run run, struct cst_error **error)
{
	for (uint32_t i = 0; i < whole->extent_count; i++) {
		struct extent extent = capture->extents.items[whole->first_extent + i];
		uint64_t skipped = MIN(run.offset, extent.size);
		struct extent part = { extent.fd, extent.offset + skipped,
				       MIN(run.size, extent.size - skipped) };

		if (part.size && capture_add_extent(capture, part, error) < 0)
			return -1;
		run.offset -= skipped;
		run.size -= part.size;
	}
	return 0;
}

static int add_fragments(struct cst_capture *capture, const struct fragment *whole,
			 const run_list *runs, struct cst_error **error)
{
	array_for_each(run, runs) {
		struct fragment fragment = *whole;

		fragment.wrapped = run->follows_loss || run->follows_damage ||
				   (run == runs->items && whole->wrapped);
		fragment.follows_damage = run->follows_damage;
		fragment.truncated &= run == runs->items + runs->count - 1;
		if (capture_add_fragment(capture, &fragment, error) < 0 ||
		    add_extents(capture, whole, *run, error) < 0)
			return -1;
	}
	return 0;
}

static int find_runs(struct survey *survey, const struct fragment *whole, bool may_skim,
		     run_list *runs, struct cst_error **error)
{
	struct survey_run rest = { 0 };
	int is_skimmed = 0;

	if ((may_skim || survey_is_plain(survey)) &&
	    whole->size - survey->position >= SKIMMED_FROM &&
	    (go_through(survey, whole, survey->position + SURVEYED_START, runs, error) < 0 ||
	     (is_skimmed = is_sound_to_end(survey, whole, error)) < 0))
		return -1;
	if (!is_skimmed && go_through(survey, whole, UINT64_MAX, runs, error) < 0)
		return -1;
	/* Where nothing is sound, the decoder is left to say what is missing from all of it. */
	rest.offset = runs->count ? survey->position : survey->first_byte;
	rest.size = whole->size - rest.offset;
	rest.follows_damage = runs->count && survey->aligner.has_lost;
	if (rest.follows_damage || !runs->count ? !array_append(runs, rest) : !note_run(runs, rest))
		return error_no_memory(error);
	return 0;
}

/* A slip near the start can leave a few frames that read best from a false first byte. */
static int check_share_kept(const struct survey *survey, const run_list *runs,
			    struct cst_error **error)
{
	uint64_t kept = 0;

	array_for_each(run, runs)
		kept += run->size;
	if (survey->question.has_first_byte || kept >= CONVINCING_SIZE ||
	    survey->lost_bytes <= 2 * kept)
		return 0;
	error_set(error, CST_ERROR_BAD_INPUT,
		  "only %" PRIu64 " bytes of %s read as frames, which may be by chance", kept,
		  survey->question.name);
	return error_hint(error,
			  "to read them all the same, give --framing=%s --first-byte=%" PRIu64,
			  manifest_framing_names[survey->aligner.checker.scorer.framing],
			  runs->items->offset);
}

int file_survey_cut(struct survey *survey, const struct fragment *whole, bool may_skim,
		    struct cst_error **error)
{
	run_list runs = { 0 };
	int result = find_runs(survey, whole, may_skim, &runs, error)
			     ?: check_share_kept(survey, &runs, error) ?: add_fragments(survey->capture, whole, &runs, error);

	array_free(&runs);
	survey_warn_of_damage(survey);
	return result;
}

int file_survey_finish(struct survey *survey, const struct fragment *whole,
		       struct cst_error **error)
{
	if (go_through(survey, whole, UINT64_MAX, NULL, error) < 0)
		return -1;
	if (survey->breaks || survey->aligner.has_lost)
		capture_warn(
			survey->capture,
			"%s has slipped or damaged frames that were found too late to leave out; "
			"`cstrace export --to=snapshot` makes a copy without them",
			survey->question.name);
	return 0;
}
