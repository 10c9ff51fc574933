/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/profile/trace-event.h"

#include <inttypes.h>

#include "common/util/text.h"
#include "decoder/output/json.h"

/* Above every ID that Linux gives out. */
#define FIRST_MADE_UP_ID (1 << 22)

struct track {
	const struct timeline *timeline;
	const struct profile_source *source;
	struct writer *out;
	struct json json;
	struct labels labels;
	struct hash_map ids; /* those in use: of threads, and with subkey 0 of processes */
	struct hash_map origins; /* the first timestamp of each capture */
	ARRAY(const struct timeline_slice *) open;

	/* Of the thread that is being written. */
	int64_t pid, tid;
	bool is_timed;
	uint64_t origin, reached;
};

char *trace_event_describe_folding(const struct timeline *timeline,
				   const struct profile_source *source)
{
	bool has_time = cst_stacks_have_time(source->stacks);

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

static void write_ids(struct track *track)
{
	json_signed(&track->json, "pid", track->pid);
	json_signed(&track->json, "tid", track->tid);
}

static void write_name(struct track *track, const char *what, const char *name)
{
	struct json *json = &track->json;

	json_object(json, NULL);
	json_text(json, "ph", "M");
	json_text(json, "name", what);
	write_ids(track);
	json_object(json, "args");
	json_text(json, "name", name);
	json_end(json);
	json_end(json);
}

static void name_track(struct track *track, const struct cst_thread *thread, bool is_new_process)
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
	const struct cst_thread *thread = cst_stacks_thread(track->source->stacks, index);
	const struct hash_entry *origin = hash_map_find(&track->origins, thread->capture, 0);
	int64_t pid = thread->pid > 0 ? thread->pid : FIRST_MADE_UP_ID, tid = thread->tid;
	bool is_new_process = !hash_map_find(&track->ids, pid, 0);

	if (tid <= 0 || hash_map_find(&track->ids, tid, 1))
		tid = FIRST_MADE_UP_ID + 1 + (int64_t)index;
	if (!hash_map_put(&track->ids, pid, 0) || !hash_map_put(&track->ids, tid, 1))
		writer_fail(track->out, ENOMEM);
	track->pid = pid;
	track->tid = tid;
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

/* An end has no @category. */
static void write_at(struct track *track, const char *phase, const char *name, const char *category)
{
	struct json *json = &track->json;

	json_object(json, NULL);
	json_text(json, "ph", phase);
	json_text(json, "name", name);
	if (category)
		json_text(json, "cat", category);
	write_ids(track);
	if (*phase == 'i')
		json_text(json, "s", "t");
	json_key(json, "ts");
	writer_commit(track->out,
		      put_thousandths(writer_reserve(track->out, 2 * (size_t)DIGITS_ROOM),
				      track->reached - track->origin));
	json_end(json);
}

static void write_event(struct track *track, const struct timeline_slice *slice, char phase)
{
	const struct cst_image *image = NULL;
	char mark[64];
	const char *name = mark;

	track->reached = time_of(track, phase == 'E' ? &slice->end : &slice->begin);
	if (slice->kind == SLICE_PAUSE) {
		name = PAUSE_LABEL;
	} else if (slice->kind == SLICE_CRASH) {
		snprintf(mark, sizeof(mark), "crash: %s",
			 track->timeline->signals.items[slice->function]);
	} else if (slice->kind == SLICE_GAP) {
		snprintf(mark, sizeof(mark), "gap: %s", cst_gap_reason_name(slice->function));
	} else {
		name = labels_get(&track->labels, slice->function, track->out).text;
		image = cst_stacks_function(track->labels.stacks, slice->function)->image;
	}
	write_at(track, (char[]){ phase, 0 }, name,
		 phase == 'E' ? NULL
		 : image      ? cst_image_name(image)
			      : "event");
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
				      cst_stacks_thread(track->source->stacks, i)->capture, 0);
		if (!origin)
			return writer_fail(track->out, ENOMEM);
		origin->number = MIN(origin->number ?: wall, wall);
	}
}

static void write_note(struct track *track, const char *note)
{
	struct json *json = &track->json;

	json_object(json, NULL);
	json_text(json, "ph", "i");
	json_text(json, "s", "p");
	json_text(json, "name", note);
	json_text(json, "cat", "note");
	write_ids(track);
	json_number(json, "ts", 0);
	json_end(json);
}

/* Leaves the list of events open. Viewers hide otherData, so the notes are events too. */
static void write_header(struct track *track)
{
	cleanup_free char *folding = trace_event_describe_folding(track->timeline, track->source);
	const char *notes[] = { trace_event_describe_clock(track->timeline), folding,
				caveats_describe(track->source->caveats) };
	const struct hash_entry *origin = hash_map_find(&track->origins, 0, 0);
	struct json *json = &track->json;

	json_object(json, NULL);
	json_text(json, "displayTimeUnit", "ns");
	json_object(json, "otherData");
	json_text(json, "clock",
		  cost_unit(track->origins.count ? COST_TIME : COST_INSTRUCTIONS,
			    track->source->caveats));
	json_number(json, "origin", origin ? origin->number : 0);
	json_number(json, "folded_calls", track->timeline->folded_calls);
	json_array(json, "notes");
	for (size_t i = 0; i < COUNT_OF(notes); i++)
		if (notes[i])
			json_text(json, NULL, notes[i]);
	json_end(json);
	json_end(json);
	json_array(json, "traceEvents");
	json_lines(json, 0);
	track->pid = track->tid = FIRST_MADE_UP_ID;
	write_name(track, "process_name", "cstrace");
	for (size_t i = 0; i < COUNT_OF(notes); i++)
		if (notes[i])
			write_note(track, notes[i]);
}

void trace_event_write(const struct timeline *timeline, const struct profile_source *source,
		       struct writer *out)
{
	struct track track = { .timeline = timeline,
			       .source = source,
			       .out = out,
			       .json = { out, .is_compact = true },
			       .labels.stacks = source->stacks };

	find_origins(&track);
	write_header(&track);
	array_for_each(slice, &timeline->slices) {
		end_calls(&track, slice);
		if (slice == timeline->slices.items || slice->thread != slice[-1].thread)
			start_track(&track, slice->thread);
		write_slice(&track, slice);
	}
	end_calls(&track, NULL);
	json_end(&track.json);
	json_end(&track.json);
	labels_release(&track.labels);
	hash_map_free(&track.ids);
	hash_map_free(&track.origins);
	array_free(&track.open);
}
