/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/engine/code-doubts.h"

#include "common/format/mapping.h"

/* With more, everything from the first to the last counts as writable. */
enum { MAX_WRITABLE_STRETCHES = 1024 };

struct watched_process {
	code_entries watch; /* in order of time */
	size_t replayed;
	history_log writable;
	uint64_t synchronised; /* when it last did so, or 0 once a look has seen the result */
	code_entries suspects; /* writable stretches that have run since, from @since to @time_ns */
	code_entries doubted;
};

static struct watched_process *process_of(const struct code_doubts *doubts, int32_t pid)
{
	const struct hash_entry *entry = hash_map_find(&doubts->processes, pid, 0);

	return entry ? entry->pointer : NULL;
}

/* In an entry that is not a look, @since is its place in the log. */
static int compare_entries(const void *left, const void *right)
{
	const struct code_entry *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->since, b->since);
}

bool code_doubts_begin(struct code_doubts *doubts, struct cst_capture *capture)
{
	doubts->capture = capture;
	array_for_each(entry, &capture->changes.watch) {
		struct hash_entry *slot = hash_map_put(&doubts->processes, entry->pid, 0);
		struct watched_process *process;
		struct code_entry copy = *entry;

		if (!slot || !(process = slot->pointer ?: calloc(1, sizeof(*process))))
			return false;
		slot->pointer = process;
		if (copy.kind == CODE_LOOK)
			copy.time_ns += LOOK_GUARD_NS;
		else
			copy.since = process->watch.count;
		if (!array_append(&process->watch, copy))
			return false;
	}
	hash_map_for_each(slot, &doubts->processes)
		array_sort(&((struct watched_process *)slot->pointer)->watch, compare_entries);
	return true;
}

static void join_all(history_log *stretches)
{
	uint64_t start = UINT64_MAX, end = 0;

	array_for_each(each, stretches) {
		start = MIN(start, each->address);
		end = MAX(end, mapping_end(each));
	}
	stretches->items[0] = (struct history_event){ .address = start, .size = end - start };
	stretches->count = 1;
}

static bool replay(struct watched_process *process, const struct code_entry *entry)
{
	const struct history_event stretch = { .address = entry->address, .size = entry->size };

	if (entry->kind == CODE_LOOK) {
		if (entry->since >= process->synchronised + LOOK_GUARD_NS)
			process->synchronised = process->suspects.count = 0;
		return true;
	}
	if (process->writable.count >= MAX_WRITABLE_STRETCHES)
		join_all(&process->writable);
	return mappings_remove(&process->writable, &stretch) &&
	       (entry->kind == CODE_SEALED || array_append(&process->writable, stretch));
}

static bool suspect(struct watched_process *process, int32_t pid, uint64_t address,
		    uint64_t time_ns)
{
	array_for_each(stretch, &process->writable) {
		if (address - stretch->address >= stretch->size)
			continue;
		array_for_each(known, &process->suspects) {
			if (known->address == stretch->address && known->size == stretch->size) {
				known->time_ns = MAX(known->time_ns, time_ns);
				return true;
			}
		}
		return array_append(&process->suspects,
				    (struct code_entry){ time_ns, time_ns, stretch->address,
							 stretch->size, .pid = pid });
	}
	return true;
}

bool code_doubts_take(struct code_doubts *doubts, int32_t pid, uint64_t address, uint64_t time_ns)
{
	struct watched_process *process = process_of(doubts, pid);

	if (!process)
		return true;
	while (process->replayed < process->watch.count &&
	       process->watch.items[process->replayed].time_ns <= time_ns)
		if (!replay(process, &process->watch.items[process->replayed++]))
			return false;
	if (address != SYNCHRONISATION)
		return !process->synchronised || suspect(process, pid, address, time_ns);
	array_for_each(each, &process->suspects)
		if (!array_append(&process->doubted, *each))
			return false;
	process->suspects.count = 0;
	process->synchronised = time_ns;
	return true;
}

static bool mark(code_entries *entries, const struct code_entry *stretch, enum code_kind kind,
		 uint64_t time_ns)
{
	return array_append(entries,
			    (struct code_entry){ time_ns, 0, DOUBT_PLANE + stretch->address,
						 stretch->size, stretch->pid, .kind = kind });
}

bool code_doubts_end(struct code_doubts *doubts)
{
	code_entries *entries = &doubts->capture->changes.entries;

	hash_map_for_each(slot, &doubts->processes) {
		const struct watched_process *process = slot->pointer;

		array_for_each(each, &process->doubted)
			if (!mark(entries, each, CODE_UNKNOWN, each->since) ||
			    !mark(entries, each, CODE_AS_MAPPED, each->time_ns + 1))
				return false;
	}
	/* A child would inherit a doubt and not its end. It has looks of its own. */
	array_for_each(event, &doubts->capture->history) {
		const struct code_entry all = { .size = DOUBT_PLANE - 1, .pid = event->pid };
		const struct watched_process *parent =
			event->kind == HISTORY_FORK && event->tid == event->pid
				? process_of(doubts, event->parent)
				: NULL;

		if (parent && parent->doubted.count &&
		    !mark(entries, &all, CODE_AS_MAPPED, event->time_ns + 1))
			return false;
	}
	return true;
}

void code_doubts_free(struct code_doubts *doubts)
{
	hash_map_for_each(slot, &doubts->processes) {
		struct watched_process *process = slot->pointer;

		if (!process)
			continue;
		array_free(&process->watch);
		array_free(&process->writable);
		array_free(&process->suspects);
		array_free(&process->doubted);
		free(process);
	}
	hash_map_free(&doubts->processes);
}
