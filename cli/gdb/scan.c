/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A decoder is fastest forwards, where it uses every core. So a backward search reads ever longer
 * stretches forwards, each before the last, and takes the last match in the first that has one.
 */
#include "cli/gdb/scan.h"

#include "common/util/error.h"

enum {
	DULL_RANGES = 1 << 15,
	RECORDS_BETWEEN_POLLS = 1 << 18,
	FIRST_STRETCH = 32,
	LONGEST_KEPT_STRETCH = 1 << 17,
};

struct dull_range {
	uint64_t address;
	uint32_t code; /* the block, and whether it was in scope */
	uint32_t search;
};

int scanner_init(struct scanner *scanner, const struct cst_capture *capture,
		 const struct cst_decoder_options *options, struct cst_error **error)
{
	scanner->dull = calloc(DULL_RANGES, sizeof(*scanner->dull));
	if (!scanner->dull ||
	    !array_extend_to(&scanner->runners, cst_capture_source_count(capture)))
		return error_no_memory(error);
	scanner->decoder = cst_decoder_new(capture, options, error);
	return scanner->decoder ? 0 : -1;
}

void scanner_release(struct scanner *scanner)
{
	cst_decoder_free(scanner->decoder);
	array_free(&scanner->runners);
	free(scanner->dull);
}

int decoder_keep_before(struct cst_decoder *decoder, cst_position position,
			struct cst_error **error)
{
	const struct cst_record *records;

	return cst_decoder_seek(decoder, position, error) < 0 ||
			       cst_decoder_read_back(decoder, &records, error) < 0
		       ? -1
		       : 0;
}

static struct runner runner_of(const struct cst_context *context, size_t source)
{
	int32_t tid = context->tid;

	if (tid < 0 && context->core.has_context_id)
		tid = (int32_t)(context->core.context_id & INT32_MAX);
	return (struct runner){ context->pid, thread_number(tid, source), context->execs };
}

static int read_batch(struct scanner *scanner, struct cst_error **error)
{
	ssize_t count;

	scanner->start = cst_decoder_position(scanner->decoder);
	count = cst_decoder_read(scanner->decoder, &scanner->records, error);
	scanner->count = MAX(count, 0);
	if (count == 0)
		return error_set(error, CST_ERROR_BAD_INPUT,
				 "the trace has changed since it was opened");
	return count < 0 ? -1 : 0;
}

static bool holds(const struct scanner *scanner, cst_position position)
{
	return position - scanner->start < scanner->count;
}

static int load(struct scanner *scanner, cst_position position, struct cst_error **error)
{
	if (holds(scanner, position))
		return 0;
	scanner->count = 0;
	if (cst_decoder_seek(scanner->decoder, position, error) < 0)
		return -1;
	for (size_t source = 0; source < scanner->runners.count; source++) {
		struct cst_context context;

		if (!cst_decoder_context(scanner->decoder, source, &context))
			context = (struct cst_context){ .pid = -1, .tid = -1 };
		scanner->runners.items[source] = runner_of(&context, source);
	}
	return read_batch(scanner, error);
}

static struct runner runner_at(const struct scanner *scanner, size_t index)
{
	uint16_t source = scanner->records->source;

	while (index--)
		if (scanner->records[index].kind == CST_RECORD_CONTEXT)
			return runner_of(&scanner->records[index].event->context, source);
	return scanner->runners.items[source];
}

static int test_record(struct scanner *scanner, const struct record_search *search,
		       const struct cst_record *record, struct found_record *sighting,
		       struct cst_error **error)
{
	sighting->position = scanner->start + (record - scanner->records);
	sighting->record = *record;
	sighting->block = record->kind == CST_RECORD_RANGE
				  ? cst_decoder_block(scanner->decoder, record->block)
				  : NULL;
	if (record->kind == CST_RECORD_GAP)
		sighting->gap = record->event->gap;
	return sighting->verdict = search->test(search->context, sighting, error);
}

/* Tests the batch from @first up to @end. Leaves in @runner who ran where it stopped. */
static int scan_batch(struct scanner *scanner, const struct record_search *search, size_t first,
		      size_t end, struct runner *runner, struct found_record *found,
		      struct cst_error **error)
{
	const struct cst_record *record = scanner->records + first, *last = scanner->records + end;
	struct found_record sighting = { .runner = *runner };
	uint32_t in_scope = sighting.is_in_scope = scope_holds(search->scope, *runner);
	const uint32_t search_count = scanner->search_count;
	struct dull_range *const table = scanner->dull;
	int result = SCAN_NOTHING;

	for (; record < last; record++) {
		uint32_t code = record->block << 1 | in_scope;
		struct dull_range *dull = &table[code % DULL_RANGES];
		int verdict = VERDICT_NEVER;

		if (LIKELY(record->kind == CST_RECORD_RANGE && dull->address == record->address &&
			   dull->code == code && dull->search == search_count))
			continue;
		if (record->kind == CST_RECORD_CONTEXT) {
			*runner = sighting.runner =
				runner_of(&record->event->context, record->source);
			in_scope = sighting.is_in_scope = scope_holds(search->scope, *runner);
		}
		if (BIT(search->kinds, record->kind))
			verdict = test_record(scanner, search, record, &sighting, error);
		if (verdict < 0)
			return -1;
		if (verdict == VERDICT_NEVER && record->kind == CST_RECORD_RANGE)
			*dull = (struct dull_range){ record->address, code, search_count };
		if (verdict >= VERDICT_MATCH) {
			*found = sighting;
			result = SCAN_FOUND;
			if (search->direction == FORWARDS)
				break;
		}
	}
	return result;
}

static bool is_interrupted(struct scanner *scanner)
{
	scanner->records_since_poll += scanner->count;
	if (scanner->records_since_poll < RECORDS_BETWEEN_POLLS || !scanner->is_interrupted)
		return false;
	scanner->records_since_poll = 0;
	return scanner->is_interrupted(scanner->context);
}

static int scan_stretch(struct scanner *scanner, const struct record_search *search,
			cst_position begin, cst_position end, struct found_record *found,
			struct cst_error **error)
{
	int result = SCAN_NOTHING;

	if (load(scanner, begin, error) < 0)
		return -1;
	for (size_t first = begin - scanner->start;; first = 0) {
		struct runner runner = runner_at(scanner, first);
		size_t last = MIN((uint64_t)scanner->count, end - scanner->start);
		int outcome = scan_batch(scanner, search, first, last, &runner, found, error);

		result = outcome ?: result;
		if (outcome < 0 || (outcome && search->direction == FORWARDS) ||
		    scanner->start + last == end)
			return result;
		if (search->can_be_interrupted && is_interrupted(scanner)) {
			found->position =
				search->direction == FORWARDS ? scanner->start + last : end;
			return SCAN_INTERRUPTED;
		}
		scanner->runners.items[scanner->records->source] = runner;
		if (read_batch(scanner, error) < 0)
			return -1;
	}
}

static int scan_backwards(struct scanner *scanner, const struct record_search *search,
			  struct found_record *found, struct cst_error **error)
{
	uint64_t size = FIRST_STRETCH;
	int result = SCAN_NOTHING;

	for (cst_position end = search->end, begin; !result && end > search->begin; end = begin) {
		begin = end - MIN(size, end - search->begin);
		if (size <= LONGEST_KEPT_STRETCH &&
		    !(holds(scanner, begin) && holds(scanner, end - 1))) {
			scanner->count = 0;
			if (decoder_keep_before(scanner->decoder, end, error) < 0)
				return -1;
		}
		result = scan_stretch(scanner, search, begin, end, found, error);
		size *= size <= LONGEST_KEPT_STRETCH ? 8 : 2;
	}
	return result;
}

int scanner_find(struct scanner *scanner, const struct record_search *search,
		 struct found_record *found, struct cst_error **error)
{
	scanner->search_count++;
	if (search->begin >= search->end)
		return SCAN_NOTHING;
	if (search->direction == BACKWARDS)
		return scan_backwards(scanner, search, found, error);
	return scan_stretch(scanner, search, search->begin, search->end, found, error);
}
