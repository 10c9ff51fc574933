/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/interrupts.h"

#include "common/util/cleanup.h"
#include "common/util/macros.h"
#include "decoder/analysis/vector-table.h"

static bool end_run(struct interrupts *interrupts, struct interrupt_source *source)
{
	const struct active_interrupt *active = &source->active[--source->depth];
	struct interrupt_row *row = &interrupts->rows[active->number];
	uint64_t duration = source->time - MIN(source->time, active->start);

	row->timed++;
	row->total += duration;
	row->self += duration - MIN(duration, active->nested);
	row->longest = MAX(row->longest, duration);
	if (source->depth)
		source->active[source->depth - 1].nested += duration;
	if (interrupts->runs.count >= interrupts->most_runs) {
		interrupts->dropped_runs++;
		return true;
	}
	return array_append(
		&interrupts->runs,
		(struct interrupt_run){ active->start, duration, active->number, source->track });
}

/* One more than the place of the exception among the active ones, or 0. */
static size_t depth_of(const struct interrupt_source *source, uint16_t number)
{
	size_t depth = source->depth;

	while (depth && source->active[depth - 1].number != number)
		depth--;
	return depth;
}

/* A run whose end was not traced has no duration, so it is only forgotten. */
static bool apply(struct interrupts *interrupts, struct interrupt_source *source, uint16_t value)
{
	uint16_t number = cst_dwt_exception_number(value);
	size_t depth = depth_of(source, number);

	source->time += !source->has_time;
	switch (cst_dwt_exception_action(value)) {
	case CST_DWT_ENTER:
		source->depth = depth ? depth - 1 : MIN(source->depth, (size_t)MOST_NESTING - 1);
		source->active[source->depth++] =
			(struct active_interrupt){ source->time, 0, number };
		interrupts->rows[number].count++;
		interrupts->entries++;
		return true;
	case CST_DWT_EXIT:
		source->depth = depth ?: source->depth;
		return !depth || end_run(interrupts, source);
	case CST_DWT_RETURN:
		source->depth = depth;
		return true;
	default:
		return true;
	}
}

static bool apply_untimed(struct interrupts *interrupts, struct interrupt_source *source)
{
	bool has_memory = true;

	for (size_t i = 0; i < source->untimed_count; i++)
		has_memory &= apply(interrupts, source, source->untimed[i]);
	source->untimed_count = 0;
	return has_memory;
}

/* An ITM can send both kinds of time, and its local count is the finer. */
static bool take_time(struct interrupts *interrupts, struct interrupt_source *source,
		      const struct cst_record *record)
{
	bool is_cycles = record->kind == CST_RECORD_CYCLES;

	if (source->counts_cycles && !is_cycles)
		return true;
	if (!source->has_time || source->counts_cycles != is_cycles)
		source->time = source->depth = 0;
	source->time = is_cycles ? source->time + record->value : record->value;
	interrupts->has_time = source->has_time = true;
	interrupts->counts_cycles = source->counts_cycles = is_cycles;
	return apply_untimed(interrupts, source);
}

bool interrupts_take(struct interrupts *interrupts, const struct cst_record *record)
{
	struct interrupt_source *source;
	bool has_memory = true;

	if (!array_extend_to(&interrupts->sources, record->source + 1U))
		return false;
	source = &interrupts->sources.items[record->source];
	if (record->kind == CST_RECORD_CYCLES || record->kind == CST_RECORD_TIMESTAMP)
		return take_time(interrupts, source, record);
	if (record->kind == CST_RECORD_GAP || source->untimed_count == MOST_UNTIMED)
		has_memory = apply_untimed(interrupts, source);
	if (record->kind == CST_RECORD_GAP)
		source->depth = 0;
	if (record->kind == CST_RECORD_SOFTWARE &&
	    record->event->software.kind == CST_SOFTWARE_DWT &&
	    record->event->software.channel == CST_DWT_EXCEPTION) {
		source->track = source->track ?: ++interrupts->tracks;
		source->untimed[source->untimed_count++] = (uint16_t)record->event->software.value;
	}
	return has_memory;
}

bool interrupts_end_capture(struct interrupts *interrupts, const struct cst_capture *capture)
{
	bool has_memory = true;

	array_for_each(source, &interrupts->sources)
		has_memory &= apply_untimed(interrupts, source);
	array_free(&interrupts->sources);
	for (unsigned int number = 0; number < EXCEPTION_NUMBERS; number++) {
		struct interrupt_row *row = &interrupts->rows[number];
		const char *symbol =
			row->count && !row->handler ? vector_table_handler(capture, number) : NULL;

		if (symbol)
			has_memory &= !!(row->handler = cst_demangle(symbol, CST_NAME_SHORT));
	}
	return has_memory;
}

void interrupts_release(struct interrupts *interrupts)
{
	for (unsigned int number = 0; number < EXCEPTION_NUMBERS; number++)
		free(TAKE(interrupts->rows[number].handler));
	array_free(&interrupts->runs);
	array_free(&interrupts->sources);
}
