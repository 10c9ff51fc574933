/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/execs/exec-match.h"

#include "common/util/bytes.h"

enum { MAX_EXECS = 64 };

/* The execs whose entry points are known, and the user entries that are at one of those. */
struct exec_evidence {
	size_t exec_count, program_start_count;
	uint64_t times_ns[MAX_EXECS], entries[MAX_EXECS];
	size_t program_starts[MAX_EXECS + 1];
	bool is_first_doubtful; /* it may be that of the exec before the fragment */
	bool follows_exec; /* all trace since that exec is here, so then it is */
};

/* The program starts from @first_program_start on belong, in turn, to the execs from @first_exec
 * on. */
struct exec_pairing {
	size_t first_program_start, first_exec;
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
		return cst_image_entry(image, &offset) ? map->address + (offset - map->offset) : 0;
	}
	return 0;
}

static bool list_entries(const struct exec_match *match, const struct exec *last,
			 struct exec_evidence *evidence)
{
	const struct exec *execs[MAX_EXECS];
	size_t count = 0;

	for (; last && last->event->time_ns > match->fragment->window.begin;
	     last = last->previous) {
		if (count == MAX_EXECS)
			return false;
		execs[count++] = last;
	}
	while (count--) {
		evidence->times_ns[evidence->exec_count] = execs[count]->event->time_ns;
		evidence->entries[evidence->exec_count] = entry_of(match->capture, execs[count]);
		evidence->exec_count += evidence->entries[evidence->exec_count] != 0;
	}
	evidence->is_first_doubtful =
		match->user_entries[0].address == entry_of(match->capture, last);
	evidence->follows_exec = last && last->event->time_ns == match->fragment->window.begin &&
				 !match->all->lacks_start && match->capture->buffers.count == 1;
	return evidence->exec_count;
}

/* The system call of the first user entry can lie in an earlier fragment. */
static bool follows_call_that_never_returned(const struct exec_match *match, size_t index)
{
	const struct user_entry *user_entry = &match->user_entries[index];

	return !index || (user_entry[-1].ends_in_call &&
			  user_entry[-1].return_address != user_entry->address);
}

static bool list_program_starts(const struct exec_match *match, struct exec_evidence *evidence)
{
	for (size_t i = 0; i < match->user_entry_count; i++) {
		bool is_entry = false;

		for (size_t exec = 0; exec < evidence->exec_count; exec++)
			is_entry |= match->user_entries[i].address == evidence->entries[exec];
		if (!is_entry || !follows_call_that_never_returned(match, i))
			continue;
		if (evidence->program_start_count == COUNT_OF(evidence->program_starts))
			return false;
		evidence->program_starts[evidence->program_start_count++] = i;
	}
	evidence->is_first_doubtful &=
		evidence->program_start_count && evidence->program_starts[0] == 0;
	return true;
}

/* Whether the fragment can have ended within the call for the exec at @time_ns. */
static bool may_end_in_exec(const struct exec_match *match, uint64_t time_ns)
{
	enum { A64_SIZE = 4 };
	const struct user_entry *last = &match->user_entries[match->user_entry_count - 1];
	uint64_t address = last->return_address - A64_SIZE, size, offset;
	struct window before = { time_ns - 1, time_ns - 1 };
	struct thread_view view;
	struct mapping mapping;
	const uint8_t *code;

	if (!last->ends_in_call)
		return false;
	if (!last->is_64bit ||
	    process_table_view(match->capture->processes, last->tid, before, &view, NULL) < 0 ||
	    !address_space_find(view.space, address, 0, &mapping) || !mapping.image)
		return true;
	code = cst_image_bytes(mapping.image, &size);
	offset = mapping.offset + (address - mapping.start);
	/* It did not if the old program has no SVC there. */
	return size < A64_SIZE || offset > size - A64_SIZE ||
	       (load_le32(code + offset) & 0xffe0001f) == 0xd4000001;
}

static bool fits(const struct exec_match *match, const struct exec_evidence *evidence,
		 struct exec_pairing reading)
{
	for (size_t i = reading.first_program_start; i < evidence->program_start_count; i++)
		if (match->user_entries[evidence->program_starts[i]].address !=
		    evidence->entries[reading.first_exec + i - reading.first_program_start])
			return false;
	/* Each source loses the trace before its own first sync, which can be later than another's.
	 */
	for (size_t i = 1; reading.first_exec && i < match->user_entry_count; i++)
		if (match->user_entries[i].source != match->user_entries[0].source)
			return false;
	return !reading.first_exec || match->all->lacks_start;
}

/* Execs can be unseen at either end: overwritten, or still loading. Gives how many readings fit. */
static int find_readings(const struct exec_match *match, const struct exec_evidence *evidence,
			 struct exec_pairing *found)
{
	size_t may_be_loading =
		may_end_in_exec(match, evidence->times_ns[evidence->exec_count - 1]);
	/* A sink that wrapped reports truncation too, yet it keeps the end. */
	bool has_holes =
		match->all->has_holes || (match->fragment->truncated && !match->all->lacks_start);
	int count = 0;

	for (size_t first = evidence->is_first_doubtful && evidence->follows_exec;
	     first <= evidence->is_first_doubtful; first++) {
		size_t seen = evidence->program_start_count - first;

		if (has_holes && seen < evidence->exec_count)
			return 0;
		for (size_t loading = 0;
		     loading <= may_be_loading && seen + loading <= evidence->exec_count;
		     loading++) {
			struct exec_pairing reading = { first,
							evidence->exec_count - seen - loading };

			if (fits(match, evidence, reading)) {
				*found = reading;
				count++;
			}
		}
	}
	return count;
}

static bool add_marks(const struct exec_match *match, const struct exec_evidence *evidence,
		      struct exec_pairing reading)
{
	size_t fragment = match->fragment - match->capture->fragments.items;
	size_t program_start = reading.first_program_start, passed = reading.first_exec;

	for (size_t i = 0; i < match->user_entry_count; i++) {
		const struct user_entry *user_entry = &match->user_entries[i];
		struct window window = match->fragment->window;

		if (program_start < evidence->program_start_count &&
		    evidence->program_starts[program_start] == i) {
			program_start++;
			passed++;
		}
		if (passed)
			window.begin = evidence->times_ns[passed - 1];
		if (passed < evidence->exec_count)
			window.end = evidence->times_ns[passed];
		if (!exec_marks_add(&match->capture->exec_marks,
				    exec_marks_stream(fragment, user_entry->source),
				    user_entry->tid, user_entry->start, window))
			return false;
	}
	return true;
}

bool exec_match_mark(const struct exec_match *match, const struct exec *last)
{
	struct exec_evidence evidence = { 0 };
	struct exec_pairing reading = { 0 };

	if (!list_entries(match, last, &evidence) || !list_program_starts(match, &evidence) ||
	    find_readings(match, &evidence, &reading) != 1)
		return true;
	return add_marks(match, &evidence, reading);
}
