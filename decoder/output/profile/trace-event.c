/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/profile/trace-event.h"

#include <inttypes.h>

#include "common/util/text.h"
#include "decoder/output/escape.h"

/* Above every ID that Linux gives out. */
#define FIRST_MADE_UP_ID (1 << 22)

struct track {
	const struct timeline *timeline;
	const struct profile_source *source;
	struct writer *out;
	struct labels labels;
	struct hash_map ids; /* those in use: of threads, and with subkey 0 of processes */
	struct hash_map origins; /* the first timestamp of each capture */
	ARRAY(const struct timeline_slice *) open;

	/* Of the thread that is being written. */
	char ids_text[64];
	bool is_timed;
	uint64_t origin, reached;
};

char *trace_event_describe_folding(const struct timeline *timeline,
				   const struct profile_source *source)
{
	bool has_time = call_stacks_have_time(source->stacks);

	if (!timeline->folded_calls && !timeline->dropped_gaps)
		return NULL;
	return text_format(
		"%" PRIu64 " calls of under %" PRIu64 " instructions%s%s are folded into "
		"their callers%s",
		timeline->folded_calls, timeline->threshold, has_time ? " and as many " : "",
		has_time ? cost_unit(COST_TIME, source->caveats) : "",
		timeline->dropped_gaps ? ", and the later gaps are not marked" : "");
}

const char *trace_event_describe_clock(const struct timeline *timeline)
{
	size_t timed = 0, untimed = 0;

	for (size_t i = 0; i < timeline->slices.count; i++)
		++*(timeline->threads.items[timeline->slices.items[i].thread].first_wall
			    ? &timed
			    : &untimed);
	if (!untimed)
		return NULL;
	return timed ? "some threads have no timestamps, so instructions are their clock: each "
		       "shows as 1 ns"
		     : "the trace has no timestamps, so instructions are the clock: each shows as "
		       "1 ns";
}

static void write_name(const struct track *track, const char *what, const char *name)
{
	writer_format(track->out, ",\n{\"ph\":\"M\",\"name\":\"%s\"%s,\"args\":{\"name\":", what,
		      track->ids_text);
	writer_json(track->out, name);
	writer_string(track->out, "}}");
}

static void name_track(struct track *track, const struct call_thread *thread, bool is_new_process)
{
	cleanup_free char *name =
		text_format("%s%s", thread->name ?: "thread",
			    !track->is_timed			? " (clock: instructions)"
			    : track->source->caveats->has_ticks ? " (clock: ticks)"
								: "");

	if (!name)
		writer_fail(track->out, ENOMEM);
	if (thread->pid > 0 && (is_new_process || thread->pid == thread->tid))
		write_name(track, "process_name", thread->name ?: "process");
	write_name(track, "thread_name", name);
}

/* Viewers need IDs, and need them to differ, which those of two captures or programs may not. */
static void start_track(struct track *track, uint32_t index)
{
	const struct call_thread *thread = call_stacks_thread(track->source->stacks, index);
	const struct hash_entry *origin = hash_map_find(&track->origins, thread->capture, 0);
	int64_t pid = thread->pid > 0 ? thread->pid : FIRST_MADE_UP_ID, tid = thread->tid;
	bool is_new_process = !hash_map_find(&track->ids, pid, 0);

	if (tid <= 0 || hash_map_find(&track->ids, tid, 1))
		tid = FIRST_MADE_UP_ID + 1 + (int64_t)index;
	if (!hash_map_put(&track->ids, pid, 0) || !hash_map_put(&track->ids, tid, 1))
		writer_fail(track->out, ENOMEM);
	snprintf(track->ids_text, sizeof(track->ids_text), ",\"pid\":%" PRId64 ",\"tid\":%" PRId64,
		 pid, tid);
	track->is_timed = track->timeline->threads.items[index].first_wall && origin;
	track->origin = track->is_timed ? origin->number : 0;
	track->reached = track->is_timed ? track->timeline->threads.items[index].first_wall : 0;
	name_track(track, thread, is_new_process);
}

/* Time never runs backwards on a track, even if the clocks of two CPUs disagree. */
static uint64_t time_of(const struct track *track, const struct timeline_point *point)
{
	return MAX(track->reached, track->is_timed ? point->wall : point->instructions);
}

static void write_event(struct track *track, const struct timeline_slice *slice, char phase)
{
	struct writer *out = track->out;
	const struct cst_image *image = NULL;

	track->reached = time_of(track, phase == 'E' ? &slice->end : &slice->begin);
	writer_string(out, ",\n{\"ph\":\"");
	writer_char(out, phase);
	writer_string(out, "\",\"name\":");
	if (slice->is_gap) {
		writer_format(out, "\"gap: %s\"", cst_gap_reason_name(slice->function));
	} else {
		writer_json(out, labels_get(&track->labels, slice->function, out).text);
		image = track->labels.functions->all.items[slice->function].image;
	}
	if (phase != 'E') {
		writer_string(out, ",\"cat\":");
		writer_json(out, image ? cst_image_name(image) : "event");
	}
	writer_string(out, track->ids_text);
	writer_string(out, phase == 'i' ? ",\"s\":\"t\",\"ts\":" : ",\"ts\":");
	writer_commit(out, put_thousandths(writer_reserve(out, 2 * (size_t)DIGITS_ROOM),
					   track->reached - track->origin));
	writer_char(out, '}');
}

/* Ends the calls that are over before @next, or all of them. */
static void end_calls(struct track *track, const struct timeline_slice *next)
{
	for (; track->open.count; track->open.count--) {
		const struct timeline_slice *slice = track->open.items[track->open.count - 1];

		if (next && next->thread == slice->thread && next->begin.order < slice->end.order)
			return;
		write_event(track, slice, 'E');
	}
}

static void write_slice(struct track *track, const struct timeline_slice *slice)
{
	/* Viewers pair the two ends of a call wrongly when they fall on one instant. */
	if (time_of(track, &slice->end) <= time_of(track, &slice->begin))
		write_event(track, slice, 'i');
	else if (array_append(&track->open, slice))
		write_event(track, slice, 'B');
	else
		writer_fail(track->out, ENOMEM);
}

static void find_origins(struct track *track)
{
	for (size_t i = 0; i < track->timeline->threads.count; i++) {
		uint64_t wall = track->timeline->threads.items[i].first_wall;
		struct hash_entry *origin;

		if (!wall)
			continue;
		origin = hash_map_put(&track->origins,
				      call_stacks_thread(track->source->stacks, i)->capture, 0);
		if (!origin)
			return writer_fail(track->out, ENOMEM);
		origin->number = MIN(origin->number ?: wall, wall);
	}
}

static void write_notes(const struct track *track)
{
	cleanup_free char *folding = trace_event_describe_folding(track->timeline, track->source);
	const char *notes[] = { trace_event_describe_clock(track->timeline), folding,
				caveats_describe(track->source->caveats) };
	const struct hash_entry *origin = hash_map_find(&track->origins, 0, 0);
	struct writer *out = track->out;
	const char *separator = "";

	writer_format(
		out,
		"{\"displayTimeUnit\":\"ns\",\"otherData\":{\"clock\":\"%s\",\"origin\":%" PRIu64
		",\"folded_calls\":%" PRIu64 ",\"notes\":[",
		cost_unit(track->origins.count ? COST_TIME : COST_INSTRUCTIONS,
			  track->source->caveats),
		origin ? origin->number : 0, track->timeline->folded_calls);
	for (size_t i = 0; i < COUNT_OF(notes); i++) {
		if (!notes[i])
			continue;
		writer_format(out, "%s\"%s\"", separator, notes[i]);
		separator = ",";
	}
	writer_format(out,
		      "]},\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,"
		      "\"tid\":%d,\"args\":{\"name\":\"cstrace\"}}",
		      FIRST_MADE_UP_ID, FIRST_MADE_UP_ID);
	/* Viewers hide otherData, and show these. */
	for (size_t i = 0; i < COUNT_OF(notes); i++)
		if (notes[i])
			writer_format(
				out,
				",\n{\"ph\":\"i\",\"s\":\"p\",\"name\":\"%s\",\"cat\":\"note\","
				"\"pid\":%d,\"tid\":%d,\"ts\":0}",
				notes[i], FIRST_MADE_UP_ID, FIRST_MADE_UP_ID);
}

void trace_event_write(const struct timeline *timeline, const struct profile_source *source,
		       struct writer *out)
{
	struct track track = { .timeline = timeline,
			       .source = source,
			       .out = out,
			       .labels.functions = call_stacks_functions(source->stacks) };

	find_origins(&track);
	write_notes(&track);
	array_for_each(slice, &timeline->slices) {
		end_calls(&track, slice);
		if (slice == timeline->slices.items || slice->thread != slice[-1].thread)
			start_track(&track, slice->thread);
		write_slice(&track, slice);
	}
	end_calls(&track, NULL);
	writer_string(out, "\n]}\n");
	labels_release(&track.labels);
	hash_map_free(&track.ids);
	hash_map_free(&track.origins);
	array_free(&track.open);
}
