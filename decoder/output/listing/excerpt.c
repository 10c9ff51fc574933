/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/excerpt.h"

int excerpt_start(struct excerpt *excerpt, const struct cst_capture *capture,
		  const struct cst_decoder *decoder, struct cst_error **error)
{
	function_filter_start(&excerpt->filter, decoder);
	array_free(&excerpt->sources);
	if (!array_extend_to(&excerpt->sources, cst_capture_source_count(capture)))
		return error_no_memory(error);
	return 0;
}

void excerpt_release(struct excerpt *excerpt)
{
	function_filter_release(&excerpt->filter);
	array_free(&excerpt->sources);
}

/* A gap is always shown, since the function may have run in it. */
static ALWAYS_INLINE bool is_wanted(struct excerpt *excerpt, struct excerpt_source *source,
				    const struct cst_record *record)
{
	if (!excerpt->filter.functions)
		return true;
	if (record->kind == CST_RECORD_RANGE)
		source->is_in_function = function_filter_holds(&excerpt->filter, record->block);
	return source->is_in_function || record->kind == CST_RECORD_GAP;
}

static ALWAYS_INLINE unsigned int steps_of(const struct cst_record *record)
{
	return record->instruction_count + (record->kind == CST_RECORD_SOFTWARE);
}

void excerpt_count(struct excerpt *excerpt, const struct cst_record *records, size_t count)
{
	struct excerpt_source source = excerpt->sources.items[records->source];

	for (size_t i = 0; i < count; i++) {
		if (is_wanted(excerpt, &source, &records[i])) {
			source.steps += steps_of(&records[i]);
			source.records++;
			if (steps_of(&records[i]))
				source.end = source.seen + i + 1;
		}
	}
	source.seen += count;
	excerpt->sources.items[records->source] = source;
}

void excerpt_keep_last(struct excerpt *excerpt, const struct cst_decoder *decoder, uint64_t steps)
{
	function_filter_start(&excerpt->filter, decoder);
	array_for_each(source, &excerpt->sources) {
		uint64_t total = source->steps ?: source->records;

		source->to_hide = total - MIN(total, steps);
		source->is_in_function = false;
	}
}

/* Hides what comes before the end that is to be kept. Gives the count of records dealt with. */
static size_t approach_end(struct printer *printer, struct excerpt_source *source,
			   const struct cst_record *records, size_t count)
{
	uint64_t left = source->to_hide;
	size_t done = 0;

	for (; done < count && left; done++) {
		unsigned int size = source->steps ? steps_of(&records[done]) : 1;

		if (size > left)
			break;
		left -= size;
	}
	printer_hide(printer, records, done);
	source->to_hide = done < count ? 0 : left;
	if (done == count || !left)
		return done;
	printer_show_end(printer, &records[done], records[done].instruction_count - left);
	return done + 1;
}

static void pass_on(struct printer *printer, struct excerpt_source *source, bool is_shown,
		    const struct cst_record *records, size_t count)
{
	size_t done =
		is_shown && source->to_hide ? approach_end(printer, source, records, count) : 0;

	if (done < count)
		(is_shown ? printer_show : printer_hide)(printer, records + done, count - done);
}

void excerpt_print(struct excerpt *excerpt, struct printer *printer,
		   const struct cst_record *records, size_t count)
{
	struct excerpt_source *source = &excerpt->sources.items[records->source];
	bool is_shown = true;
	size_t start = 0;

	for (size_t i = 0; excerpt->filter.functions && i < count; i++) {
		if (is_wanted(excerpt, source, &records[i]) == is_shown)
			continue;
		pass_on(printer, source, is_shown, records + start, i - start);
		is_shown = !is_shown;
		start = i;
	}
	pass_on(printer, source, is_shown, records + start, count - start);
}
