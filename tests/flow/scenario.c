/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/flow/scenario.h"

#include <inttypes.h>

#include "common/util/cleanup.h"
#include "tests/protocol/script.h"

struct story {
	FILE *out;
	uint64_t start, end; /* of ranges that touch, not yet told */
};

size_t memory_read(void *context, UNUSED const struct cst_core_state *state, uint64_t address,
		   void *bytes, size_t size)
{
	const struct memory *memory = context;
	uint64_t offset = address - memory->start;

	if (offset >= memory->size)
		return 0;
	size = MIN(size, memory->size - offset);
	memcpy(bytes, (const uint8_t *)memory->bytes + offset, size);
	return size;
}

struct cst_stream *stream_of(const struct cst_unit *unit, struct memory *memory)
{
	struct cst_stream_options options = { sizeof(options), unit, CST_FRAMING_NONE, memory_read,
					      memory };
	struct cst_stream *stream = cst_stream_new(&options, NULL);

	assert_non_null(stream);
	return stream;
}

static void end_run(struct story *story)
{
	if (story->end)
		fprintf(story->out, " %" PRIx64 "-%" PRIx64, story->start, story->end);
	story->end = 0;
}

static void tell_event(FILE *out, const struct cst_record *record)
{
	static const char *const names[] = {
		[CST_RECORD_TIMESTAMP] = "time",	  [CST_RECORD_CYCLES] = "cycles",
		[CST_RECORD_ADDRESS] = "address",	  [CST_RECORD_EVENT] = "event",
		[CST_RECORD_TRANSACTION] = "transaction", [CST_RECORD_TIMESTAMP_MARKER] = "marker",
		[CST_RECORD_EXCEPTION_RETURN] = "return",
	};

	if (record->kind == CST_RECORD_GAP)
		fprintf(out, " %s", cst_gap_reason_name(record->event->gap.reason));
	else if (record->kind == CST_RECORD_EXCEPTION)
		fprintf(out, " %s@%" PRIx64, record->event->exception.name,
			record->event->exception.return_address);
	else if (record->kind == CST_RECORD_INSTRUMENTATION)
		fprintf(out, " trcit=%" PRIx64, record->event->instrumentation.value);
	else if (record->kind == CST_RECORD_EXCEPTION_RETURN ||
		 record->kind == CST_RECORD_TIMESTAMP_MARKER)
		fprintf(out, " %s", names[record->kind]);
	else
		fprintf(out, " %s=%" PRIx64, names[record->kind], record->value);
}

static void tell(struct story *story, struct cst_stream *stream, const struct cst_record *record)
{
	if (record->kind == CST_RECORD_CONTEXT || record->kind == CST_RECORD_TRACE_ON)
		return;
	if (record->kind != CST_RECORD_RANGE || record->address != story->end) {
		end_run(story);
		story->start = record->address;
	}
	if (record->kind == CST_RECORD_RANGE)
		story->end = record->address + cst_stream_block(stream, record->block)->size;
	else
		tell_event(story->out, record);
}

static void drain(struct story *story, struct cst_stream *stream)
{
	const struct cst_record *records;
	ssize_t count;

	while ((count = cst_stream_read(stream, &records, NULL)) > 0)
		for (ssize_t i = 0; i < count; i++)
			tell(story, stream, &records[i]);
	assert_int_equal(count, 0);
}

static void assert_in_pieces(struct cst_stream *stream, const uint8_t *bytes, size_t size,
			     size_t piece, const char *expected)
{
	cleanup_free char *text = NULL;
	size_t length;
	struct story story = { .out = open_memstream(&text, &length) };

	for (size_t at = 0; at < size; at += piece) {
		assert_int_equal(cst_stream_feed(stream, bytes + at, piece, NULL), 0);
		drain(&story, stream);
	}
	cst_stream_finish(stream);
	drain(&story, stream);
	end_run(&story);
	fclose(story.out);
	cst_stream_reset(stream);
	assert_string_equal(text + (length > 0), expected);
}

void assert_scenario(struct cst_stream *stream, const char *hex, const char *expected)
{
	uint8_t bytes[256];
	size_t size = bytes_from_hex(hex, bytes);

	assert_in_pieces(stream, bytes, size, 1, expected);
	assert_in_pieces(stream, bytes, size, size, expected);
}
