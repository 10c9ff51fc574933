/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/engine/code-dating.h"

#include <cstrace/decoder.h>

#include "common/util/sorted.h"
#include "decoder/engine/code-doubts.h"

#define A64_DSB_ISH 0xd5033b9fU

enum { PAGE = 4096 };

enum block_finding { BLOCK_UNSEEN, BLOCK_PLAIN, BLOCK_SYNCHRONISES };

/* Lost trace counts as one of PID_EVERY. */
struct synchronisation {
	int32_t pid;
	uint64_t time_ns;
};

/* A page that a process ran, or a SYNCHRONISATION. */
struct step {
	int32_t pid;
	uint64_t address;
};

/* What one source has shown since its last timestamp. */
struct source_watch {
	uint64_t time_ns;
	int32_t pid;
	bool has_started; /* the follower then goes by the next timestamp */
	bool has_run_unknown_code;
	struct window absence; /* the latest time for which nothing of the program was traced */
	ARRAY(int32_t) waiting; /* the processes whose synchronisations the next timestamp dates */
	struct step last_step;
	ARRAY(struct step) steps; /* that it dates too */
};

struct dating {
	struct cst_capture *capture;
	struct cst_decoder *decoder;
	ARRAY(struct source_watch) sources;
	ARRAY(uint8_t) blocks; /* enum block_finding */
	ARRAY(struct synchronisation) found;
	struct code_doubts doubts;
	uint64_t trace_end;
	struct hash_map
		narrow_processes; /* AArch32 has the kernel synchronise, which is not seen */
};

static void dating_free(struct dating *dating)
{
	cst_decoder_free(dating->decoder);
	array_for_each(source, &dating->sources) {
		array_free(&source->waiting);
		array_free(&source->steps);
	}
	code_doubts_free(&dating->doubts);
	array_free(&dating->sources);
	array_free(&dating->blocks);
	array_free(&dating->found);
	hash_map_free(&dating->narrow_processes);
}

/* Every way to synchronise ends with this barrier, which user code has little other use for. */
static enum block_finding examine(const struct cst_block *block)
{
	for (size_t at = 0; block->isa == CST_ISA_A64 && at < block->size; at += 4)
		if (load_le32(block->code + at) == A64_DSB_ISH)
			return BLOCK_SYNCHRONISES;
	return BLOCK_PLAIN;
}

static bool take_step(struct dating *dating, struct source_watch *source, uint64_t address)
{
	if (source->last_step.address == address && source->last_step.pid == source->pid)
		return true;
	source->last_step = (struct step){ source->pid, address };
	return source->has_started
		       ? array_append(&source->steps, source->last_step)
		       : code_doubts_take(&dating->doubts, source->pid, address, source->time_ns);
}

/*
 * A thread can be preempted between its write and its synchronisation, even by the look that then
 * sees the new code. So one that comes just after an absence counts at the start of that too.
 */
static bool note_before_absence(struct dating *dating, const struct source_watch *source,
				int32_t pid)
{
	uint64_t left = source->has_started ? source->time_ns : source->absence.begin;

	if (pid == PID_EVERY ||
	    (!source->has_started && source->time_ns - source->absence.end > LOOK_GUARD_NS))
		return true;
	return array_append(&dating->found, (struct synchronisation){ pid, left });
}

static bool note(struct dating *dating, struct source_watch *source, int32_t pid)
{
	if (!take_step(dating, source, SYNCHRONISATION) ||
	    !note_before_absence(dating, source, pid))
		return false;
	if (pid != PID_EVERY && !source->has_started && !source->has_run_unknown_code)
		return array_append(&dating->found,
				    (struct synchronisation){ pid, source->time_ns });
	return (source->waiting.count && source->waiting.items[source->waiting.count - 1] == pid) ||
	       array_append(&source->waiting, pid);
}

static bool take_time(struct dating *dating, struct source_watch *source, uint64_t time_ns)
{
	bool dates_old_code = source->has_started && source->has_run_unknown_code;

	array_for_each(pid, &source->waiting)
		if (!array_append(&dating->found,
				  (struct synchronisation){ *pid, time_ns + dates_old_code }))
			return false;
	array_for_each(step, &source->steps)
		if (!code_doubts_take(&dating->doubts, step->pid, step->address, time_ns))
			return false;
	source->waiting.count = source->steps.count = source->last_step.address = 0;
	if (source->has_started)
		source->absence = (struct window){ source->time_ns, time_ns };
	source->time_ns = time_ns;
	source->has_started = source->has_run_unknown_code = false;
	dating->trace_end = MAX(dating->trace_end, time_ns);
	return true;
}

static bool take_range(struct dating *dating, struct source_watch *source,
		       const struct cst_record *range)
{
	uint8_t *finding;

	if (!array_extend_to(&dating->blocks, range->block + 1) || !dating->blocks.items)
		return false;
	finding = &dating->blocks.items[range->block];
	*finding = *finding ?: examine(cst_decoder_block(dating->decoder, range->block));
	return BIT(range->address, 63) ||
	       (take_step(dating, source, range->address / PAGE * PAGE) &&
		(*finding != BLOCK_SYNCHRONISES || note(dating, source, source->pid)));
}

static bool take_record(struct dating *dating, const struct cst_record *record)
{
	struct source_watch *source = &dating->sources.items[record->source];

	switch (record->kind) {
	case CST_RECORD_RANGE:
		return take_range(dating, source, record);
	case CST_RECORD_TIMESTAMP:
		return take_time(dating, source, cst_capture_time(dating->capture, record->value));
	case CST_RECORD_CONTEXT:
		source->has_started |= source->pid != record->event->context.pid;
		source->pid = record->event->context.pid;
		return record->event->context.core.is_64bit ||
		       hash_map_put(&dating->narrow_processes, source->pid, 0);
	case CST_RECORD_TRACE_ON:
		return source->has_started = true;
	case CST_RECORD_GAP:
		source->has_run_unknown_code = true;
		return !cst_gap_is_loss(record->event->gap.reason) ||
		       note(dating, source, PID_EVERY);
	default:
		return true;
	}
}

static int compare_synchronisations(const void *left, const void *right)
{
	const struct synchronisation *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->time_ns, b->time_ns);
}

static int search(struct dating *dating, struct cst_error **error)
{
	const struct cst_record *records;
	ssize_t count;

	if (!array_extend_to(&dating->sources, dating->capture->sources.count) ||
	    !dating->sources.items || !code_doubts_begin(&dating->doubts, dating->capture))
		return error_no_memory(error);
	if (!(dating->decoder = cst_decoder_new(dating->capture, NULL, error)))
		return -1;
	while ((count = cst_decoder_read(dating->decoder, &records, error)) > 0)
		for (ssize_t i = 0; i < count; i++)
			if (!take_record(dating, &records[i]))
				return error_no_memory(error);
	array_for_each(source, &dating->sources)
		if (!take_time(dating, source, source->time_ns + source->has_run_unknown_code))
			return error_no_memory(error);
	array_sort(&dating->found, compare_synchronisations);
	cst_decoder_free(TAKE(dating->decoder));
	return count < 0 ? -1 : 0;
}

/* What the user has left out can hold synchronisations too. */
static int search_everything(struct dating *dating, struct cst_error **error)
{
	struct cst_capture *capture = dating->capture;
	const struct selection selection = capture->selection;
	cleanup_free bool *was_selected = calloc(capture->sources.count + 1, sizeof(bool));
	int result;

	if (!was_selected)
		return error_no_memory(error);
	capture->selection =
		(struct selection){ .only_known_threads = selection.only_known_threads };
	for (size_t i = 0; i < capture->sources.count; i++) {
		was_selected[i] = capture->sources.items[i].is_selected;
		capture->sources.items[i].is_selected = true;
	}
	result = search(dating, error);
	capture->selection = selection;
	for (size_t i = 0; i < capture->sources.count; i++)
		capture->sources.items[i].is_selected = was_selected[i];
	return result;
}

/* The moment of the last one up to @time_ns, or 0. */
static uint64_t last_before(const struct dating *dating, int32_t pid, uint64_t time_ns)
{
	const struct synchronisation *found = dating->found.items, key = { pid, time_ns };
	size_t count = PARTITION_POINT(i, dating->found.count,
				       compare_synchronisations(&found[i], &key) <= 0);

	return count && found[count - 1].pid == pid ? found[count - 1].time_ns : 0;
}

static void date(const struct dating *dating, struct code_entry *entry)
{
	uint64_t own = last_before(dating, entry->pid, entry->time_ns + LOOK_GUARD_NS);
	uint64_t loss = last_before(dating, PID_EVERY, entry->time_ns);
	bool is_first = entry->kind == CODE_FIRST_BYTES;

	/* Old code may have been replaced after the trace had ended, or with no sign in it. */
	if (!is_first &&
	    (own < entry->since ||
	     entry->time_ns - MIN(entry->time_ns, LOOK_GUARD_NS * 10) > dating->trace_end))
		return;
	/* Just before a listing, so that the listing still prevails. */
	own = MAX(own, entry->listed - (entry->listed != 0));
	entry->time_ns = MIN(entry->time_ns, MAX(entry->since, MAX(own, loss)));
}

static bool is_undated(const struct code_entry *entry)
{
	return entry->since && entry->pid > 0 && code_kind_has_bytes(entry->kind);
}

int capture_date_code(struct cst_capture *capture, struct cst_error **error)
{
	__attribute__((cleanup(dating_free))) struct dating dating = { .capture = capture };
	bool has_work = capture->changes.watch.count;

	array_for_each(entry, &capture->changes.entries)
		has_work |= is_undated(entry);
	if (!has_work || !capture->sources.count || !capture->clock.is_known ||
	    capture->filters.count || capture->sampled)
		return 0;
	if (search_everything(&dating, error) < 0)
		return -1;
	array_for_each(entry, &capture->changes.entries)
		if (is_undated(entry) && !hash_map_find(&dating.narrow_processes, entry->pid, 0))
			date(&dating, entry);
	return code_doubts_end(&dating.doubts) ? code_changes_apply(capture, error)
					       : error_no_memory(error);
}
