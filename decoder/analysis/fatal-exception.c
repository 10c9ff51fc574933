/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/fatal-exception.h"

void fatal_exception_init(struct fatal_exception *fatal, const struct cst_capture *capture,
			  decoder_maker *new_decoder, const void *context)
{
	*fatal = (struct fatal_exception){ .new_decoder = new_decoder, .context = context };
	cst_capture_crash(capture, &fatal->crash);
}

void fatal_exception_release(struct fatal_exception *fatal)
{
	array_free(&fatal->contexts);
}

static bool looks_fatal(const struct cst_crash *crash, const struct cst_context *context,
			const struct cst_exception *exception)
{
	return exception->has_return_address && exception->return_address == crash->pc &&
	       (context->tid <= 0 ||
		(crash->tid > 0 ? context->tid == crash->tid : context->pid == crash->pid));
}

/* Gives the last record that looks fatal, or NULL. */
static const struct cst_record *count_batch(struct fatal_exception *fatal,
					    const struct cst_record *records, size_t count)
{
	struct cst_context *context = &fatal->contexts.items[records->source];
	const struct cst_record *last = NULL;

	for (const struct cst_record *record = records; record < records + count; record++) {
		if (record->kind == CST_RECORD_CONTEXT)
			*context = record->event->context;
		if (record->kind != CST_RECORD_EXCEPTION ||
		    !looks_fatal(&fatal->crash, context, &record->event->exception))
			continue;
		fatal->seen++;
		fatal->source = record->source;
		fatal->tid = context->tid;
		last = record;
	}
	return last;
}

static int count_all(struct fatal_exception *fatal, struct cst_error **error)
{
	struct cst_decoder *decoder = fatal->new_decoder(fatal->context, error);
	struct fatal_exception counter = { .crash = fatal->crash };
	const struct cst_record *records;
	ssize_t count = -1;

	while (decoder && (count = cst_decoder_read(decoder, &records, error)) > 0) {
		if (!array_extend_to(&counter.contexts, records->source + 1)) {
			count = error_no_memory(error);
			break;
		}
		count_batch(&counter, records, count);
	}
	fatal->total = counter.seen;
	fatal_exception_release(&counter);
	cst_decoder_free(decoder);
	return (int)count;
}

int fatal_exception_find(struct fatal_exception *fatal, const struct cst_record *records,
			 size_t count, const struct cst_record **found, struct cst_error **error)
{
	const struct cst_record *last;

	*found = NULL;
	if (!fatal->crash.signal || !fatal->crash.has_pc)
		return 0;
	if (!array_extend_to(&fatal->contexts, records->source + 1))
		return error_no_memory(error);
	last = count_batch(fatal, records, count);
	if (last && !fatal->total && count_all(fatal, error) < 0)
		return -1;
	if (last && fatal->seen == fatal->total) {
		*found = last;
		fatal->was_found = true;
	}
	return 0;
}
