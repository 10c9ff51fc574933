/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/execs/story.h"

#include "common/bytes.h"

enum { MAX_EXECS = 64 };

/* The execs whose entry points are known, and the arrivals that are at one of those. */
struct evidence {
	size_t exec_count, landing_count;
	uint64_t moments[MAX_EXECS], entries[MAX_EXECS];
	size_t landings[MAX_EXECS + 1];
	bool is_first_doubtful; /* it may be that of the exec before the fragment */
};

/* The landings from @first_landing on belong, in turn, to the execs from @first_exec on. */
struct reading {
	size_t first_landing, first_exec;
};

/* The first address that runs after @exec, or 0 if a file that would tell is missing. */
static uint64_t entry_of(const struct cst_capture *capture, const struct exec *exec)
{
	for (size_t i = 0; exec && i < COUNT_OF(exec->maps) && exec->maps[i]; i++) {
		const struct history_event *map = exec->maps[i];
		const struct cst_image *image = image_set_get(capture->images, map->image);
		uint64_t offset;

		if (image_has_interpreter(image))
			continue;
		return image_entry(image, &offset) ? map->address + (offset - map->offset) : 0;
	}
	return 0;
}

static bool list_entries(const struct story *story, const struct exec *last,
			 struct evidence *evidence)
{
	const struct exec *execs[MAX_EXECS];
	size_t count = 0;

	for (; last && last->event->moment > story->fragment->window.begin; last = last->previous) {
		if (count == MAX_EXECS)
			return false;
		execs[count++] = last;
	}
	while (count--) {
		evidence->moments[evidence->exec_count] = execs[count]->event->moment;
		evidence->entries[evidence->exec_count] = entry_of(story->capture, execs[count]);
		evidence->exec_count += evidence->entries[evidence->exec_count] != 0;
	}
	evidence->is_first_doubtful = story->arrivals[0].address == entry_of(story->capture, last);
	return evidence->exec_count;
}

/* The system call of the first arrival can lie in an earlier fragment. */
static bool follows_call_that_never_returned(const struct story *story, size_t index)
{
	const struct arrival *arrival = &story->arrivals[index];

	return !index ||
	       (arrival[-1].ends_in_call && arrival[-1].return_address != arrival->address);
}

static bool list_landings(const struct story *story, struct evidence *evidence)
{
	for (size_t i = 0; i < story->arrival_count; i++) {
		bool is_entry = false;

		for (size_t exec = 0; exec < evidence->exec_count; exec++)
			is_entry |= story->arrivals[i].address == evidence->entries[exec];
		if (!is_entry || !follows_call_that_never_returned(story, i))
			continue;
		if (evidence->landing_count == COUNT_OF(evidence->landings))
			return false;
		evidence->landings[evidence->landing_count++] = i;
	}
	evidence->is_first_doubtful &= evidence->landing_count && evidence->landings[0] == 0;
	return true;
}

/* Whether the fragment can have ended within the call for the exec at @moment. */
static bool may_end_in_exec(const struct story *story, uint64_t moment)
{
	enum { A64_SIZE = 4 };
	const struct arrival *last = &story->arrivals[story->arrival_count - 1];
	uint64_t address = last->return_address - A64_SIZE, size, offset;
	struct window before = { moment - 1, moment - 1 };
	struct thread_view view;
	struct mapping mapping;
	const uint8_t *code;

	if (!last->ends_in_call)
		return false;
	if (!last->is_64bit ||
	    process_table_view(story->capture->processes, last->tid, before, &view, NULL) < 0 ||
	    !address_space_find(view.space, address, 0, &mapping) || !mapping.image)
		return true;
	code = image_bytes(mapping.image, &size);
	offset = mapping.offset + (address - mapping.start);
	/* It did not if the old program has no SVC there. */
	return size < A64_SIZE || offset > size - A64_SIZE ||
	       (load_le32(code + offset) & 0xffe0001f) == 0xd4000001;
}

static bool fits(const struct story *story, const struct evidence *evidence, struct reading reading)
{
	for (size_t i = reading.first_landing; i < evidence->landing_count; i++)
		if (story->arrivals[evidence->landings[i]].address !=
		    evidence->entries[reading.first_exec + i - reading.first_landing])
			return false;
	/* Each source loses the trace before its own first sync, which can be later than another's.
	 */
	for (size_t i = 1; reading.first_exec && i < story->arrival_count; i++)
		if (story->arrivals[i].source != story->arrivals[0].source)
			return false;
	return !reading.first_exec || story->all->lacks_start;
}

/* Execs can be unseen at either end: overwritten, or still loading. Gives how many readings fit. */
static int find_readings(const struct story *story, const struct evidence *evidence,
			 struct reading *found)
{
	size_t may_be_loading = may_end_in_exec(story, evidence->moments[evidence->exec_count - 1]);
	/* A sink that wrapped reports truncation too, yet it keeps the end. */
	bool has_holes =
		story->all->has_holes || (story->fragment->truncated && !story->all->lacks_start);
	int count = 0;

	for (size_t first = 0; first <= evidence->is_first_doubtful; first++) {
		size_t seen = evidence->landing_count - first;

		if (has_holes && seen < evidence->exec_count)
			return 0;
		for (size_t loading = 0;
		     loading <= may_be_loading && seen + loading <= evidence->exec_count;
		     loading++) {
			struct reading reading = { first, evidence->exec_count - seen - loading };

			if (fits(story, evidence, reading)) {
				*found = reading;
				count++;
			}
		}
	}
	return count;
}

static bool add_marks(const struct story *story, const struct evidence *evidence,
		      struct reading reading)
{
	size_t fragment = story->fragment - story->capture->fragments.items;
	size_t landing = reading.first_landing, passed = reading.first_exec;

	for (size_t i = 0; i < story->arrival_count; i++) {
		const struct arrival *arrival = &story->arrivals[i];
		struct window window = story->fragment->window;

		if (landing < evidence->landing_count && evidence->landings[landing] == i) {
			landing++;
			passed++;
		}
		if (passed)
			window.begin = evidence->moments[passed - 1];
		if (passed < evidence->exec_count)
			window.end = evidence->moments[passed];
		if (!exec_marks_add(&story->capture->exec_marks,
				    exec_marks_stream(fragment, arrival->source), arrival->tid,
				    arrival->start, window))
			return false;
	}
	return true;
}

bool story_mark(const struct story *story, const struct exec *last)
{
	struct evidence evidence = { 0 };
	struct reading reading = { 0 };

	if (!list_entries(story, last, &evidence) || !list_landings(story, &evidence) ||
	    find_readings(story, &evidence, &reading) != 1)
		return true;
	return add_marks(story, &evidence, reading);
}
