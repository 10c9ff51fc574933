/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/engine/time-search.h"

#include "common/util/sorted.h"

enum {
	SAMPLES = 24,
	/* A search ends once it has the place to within this many bytes. */
	CLOSE_ENOUGH = 8 * PIECE_SIZE,
	LEAST_SEARCHED = 8 * CLOSE_ENOUGH,
	/* A probe gives up after this share of the trace. */
	PROBE_SHARE = 256,
};

/* A fragment of the list, and how many of the list's bytes come before it. */
struct listed_fragment {
	size_t fragment;
	uint64_t before;
};

/* Decoding from byte @from on meets a timestamp of @time, and has passed it at @reached. */
struct time_probe {
	uint64_t from, time;
	struct trace_position reached;
};

struct time_search {
	struct fragment_list whole;
	struct worker_scratch *scratch;
	ARRAY(struct listed_fragment) listed;
	uint64_t size;
	ARRAY(struct time_probe) probes; /* in order of both place and time */
	bool is_disordered;
	struct cursor cursor;
	struct batch spare;
	struct cst_error *error;
};

static struct trace_position position_of(const struct time_search *search, uint64_t byte)
{
	const struct listed_fragment *listed = search->listed.items;
	size_t at = PARTITION_POINT(i, search->listed.count - 1, listed[i + 1].before <= byte);
	uint64_t offset = byte - listed[at].before;

	/* Exec marks count from a fragment's first byte. */
	if (exec_marks_cover(&search->whole.capture->exec_marks,
			     exec_marks_stream(listed[at].fragment, search->whole.source)))
		offset = 0;
	return (struct trace_position){ listed[at].fragment, offset - offset % PIECE_SIZE };
}

/* Decodes from @start to a timestamp. False if none comes soon. */
static bool read_time(struct time_search *search, struct trace_position start,
		      struct time_probe *probe)
{
	struct cursor *cursor = &search->cursor;
	struct flow_state *state = &cursor->pipeline.follower.state;
	uint64_t steps = MAX(search->size / PROBE_SHARE, (uint64_t)2 * CLOSE_ENOUGH) / PIECE_SIZE;

	cursor_seek(cursor, &search->whole, start);
	state->time_quality = TIME_UNKNOWN;
	for (probe->reached = start; steps-- && state->time_quality == TIME_UNKNOWN;) {
		if (search->error ||
		    !position_is_before(probe->reached, fragment_list_end(&search->whole)))
			return false;
		probe->reached =
			fragment_list_advance(&search->whole, probe->reached, PIECE_SIZE, true);
		do
			batch_clear(&search->spare);
		while (cursor_run(cursor, probe->reached, search->scratch, &search->spare,
				  BATCH_RECORDS, &search->error) > 0);
	}
	probe->time = state->time;
	return state->time_quality != TIME_UNKNOWN;
}

/* Adds a probe before number @at, and checks that it keeps the order. */
static bool add_probe(struct time_search *search, size_t at, uint64_t from)
{
	struct time_probe probe = { .from = from }, *probes;

	if (!read_time(search, position_of(search, from), &probe) ||
	    !array_reserve(&search->probes, 1))
		return false;
	probes = search->probes.items;
	search->is_disordered |= (at && probes[at - 1].time > probe.time) ||
				 (at < search->probes.count && probes[at].time < probe.time);
	memmove(probes + at + 1, probes + at, (search->probes.count++ - at) * sizeof(probe));
	probes[at] = probe;
	return true;
}

/* They are unevenly spaced, since even steps could keep pace with a clock that starts over. */
static void take_samples(struct time_search *search)
{
	uint64_t step = search->size / SAMPLES;

	for (uint64_t i = 0; i < SAMPLES && !search->is_disordered; i++)
		add_probe(search, search->probes.count, i * step + step / 64 * (i * i * 7 % 61));
}

/* Closes in on @time, and gives the count of probes that lie before it. */
static size_t find_time(struct time_search *search, uint64_t time)
{
	for (;;) {
		const struct time_probe *probes = search->probes.items;
		size_t at = PARTITION_POINT(i, search->probes.count, probes[i].time < time);
		uint64_t low = at ? probes[at - 1].from : 0;
		uint64_t high = at < search->probes.count ? probes[at].from : search->size;

		if (search->is_disordered || high - low <= CLOSE_ENOUGH ||
		    !add_probe(search, at, low + (high - low) / 2))
			return at;
	}
}

static struct trace_position find_start(struct time_search *search, uint64_t time)
{
	size_t before = find_time(search, time);

	return before ? position_of(search, search->probes.items[before - 1].from)
		      : (struct trace_position){ 0 };
}

/* One timestamp further on, since speculation can hold back what comes before the first. */
static struct trace_position find_end(struct time_search *search, uint64_t time)
{
	size_t before = find_time(search, time);
	struct time_probe next;

	if (before < search->probes.count &&
	    read_time(search, search->probes.items[before].reached, &next))
		return next.reached;
	return fragment_list_end(&search->whole);
}

static bool list_fragments(struct time_search *search)
{
	const struct cst_capture *capture = search->whole.capture;

	for (size_t i = 0; i < capture->fragments.count; i++) {
		const struct fragment *fragment = &capture->fragments.items[i];

		if (!fragment_list_has_buffer(&search->whole, fragment->buffer))
			continue;
		if (!array_append(&search->listed, (struct listed_fragment){ i, search->size }))
			return false;
		search->size += fragment->size;
	}
	return true;
}

static void narrow(struct time_search *search, struct fragment_list *fragments)
{
	const struct selection *selection = &fragments->capture->selection;
	struct trace_position start, end = fragment_list_end(fragments);

	take_samples(search);
	start = find_start(search, selection->time_begin);
	if (selection->time_end)
		end = find_end(search, selection->time_end);
	if (!search->is_disordered)
		fragment_list_narrow(fragments, start, end);
}

int time_search_narrow(struct fragment_list *fragments, struct worker_scratch *scratch,
		       struct cst_error **error)
{
	struct time_search search = { .whole = *fragments, .scratch = scratch };

	search.whole.starts = fragment_list_starts(fragments->capture, 0);
	if (!search.whole.starts || !list_fragments(&search))
		error_no_memory(&search.error);
	else if (search.size >= LEAST_SEARCHED)
		narrow(&search, fragments);
	free(search.whole.starts);
	array_free(&search.listed);
	array_free(&search.probes);
	cursor_free(&search.cursor);
	batch_free(&search.spare);
	return search.error ? error_move(error, &search.error) : 0;
}
