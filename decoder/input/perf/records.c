/* SPDX-License-Identifier: Apache-2.0 */
/* Walks through records, plain or compressed, and hands each to the file that knows it. */
#include <inttypes.h>

#include "common/util/file.h"
#include "decoder/input/perf/unpack.h"

/* Any record that we read fits in the window. Reading far ahead would only read trace. */
enum { WINDOW_SIZE = 1 << 16, READ_AHEAD = 1 << 14 };

struct record_walk {
	struct perf_reader *reader;
	uint64_t offset, end;
	struct span ahead; /* the bytes from @offset on, as far as they have been read */
	uint8_t *window;
	bool skips_compressed; /* since the stream was damaged */
};

/* Gives the size of the record at the start of @bytes, or 0 if its header is incomplete. */
static uint32_t parse_header(struct span bytes, struct perf_record *record)
{
	uint32_t word = span_u32(bytes, 4), size = word >> 16;

	*record = (struct perf_record){ .type = span_u32(bytes, 0), .misc = word };
	if (record->type > RECORD_SIMPLEPERF)
		size |= (uint32_t)record->misc << 16;
	record->body = span_from(span_first(bytes, size), RECORD_HEADER_SIZE);
	return size;
}

static int take_kernel_record(struct perf_reader *reader, struct perf_record *record,
			      struct cst_error **error)
{
	perf_split_trailer(reader, record);
	switch (record->type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		return perf_take_mapping(reader, record, error);
	case RECORD_AUX:
	case RECORD_LOST:
		return perf_take_slice(reader, record, error);
	case RECORD_HW_ID:
		return perf_take_hardware_id(reader, record, error);
	default:
		return perf_take_thread_record(reader, record, error);
	}
}

static int take_round(struct perf_reader *reader, struct cst_error **error)
{
	size_t count = reader->rounds.count;

	if (!reader->lacks_times || count >= MAX_SLICES ||
	    (count && reader->rounds.items[count - 1] == reader->record_count))
		return 0;
	return array_append(&reader->rounds, reader->record_count) ? 0 : error_no_memory(error);
}

static int take_record(struct perf_reader *reader, struct perf_record *record,
		       struct cst_error **error)
{
	struct span body = record->body;

	switch (record->type) {
	case RECORD_SAMPLE:
		reader->sample_count++;
		return 0;
	case RECORD_ATTRIBUTE:
		return perf_add_attribute(reader, span_first(body, span_u32(body, 4)),
					  span_from(body, span_u32(body, 4)), error);
	case RECORD_BUILD_ID:
		return perf_take_build_id(reader, record->misc, body, error);
	case RECORD_FINISHED_ROUND:
		return take_round(reader, error);
	case RECORD_AUXTRACE_INFO:
		return perf_take_trace_info(reader, body, error);
	case RECORD_TIME_CONV:
		perf_take_clock(reader, body);
		return 0;
	case RECORD_FEATURE:
		return perf_take_feature(reader, span_u64(body, 0), span_from(body, 8), error);
	default:
		return record->type < RECORD_ATTRIBUTE ? take_kernel_record(reader, record, error)
						       : 0;
	}
}

/* Takes the whole records in *@bytes, and leaves the rest. Returns 1 at a record of no size. */
static int take_unpacked(struct perf_reader *reader, struct span *bytes, struct cst_error **error)
{
	while (bytes->size >= RECORD_HEADER_SIZE) {
		struct perf_record record;
		uint32_t size = parse_header(*bytes, &record);

		if (size < RECORD_HEADER_SIZE || size > MAX_FEATURE_BYTES)
			return 1;
		if (size > bytes->size)
			break;
		if (take_record(reader, &record, error) < 0)
			return -1;
		*bytes = span_from(*bytes, size);
	}
	return 0;
}

/* The trace lies outside the compressed records, so it can still be read. */
static int give_up_unpacking(struct record_walk *walk, const char *why)
{
	capture_warn(walk->reader->capture,
		     "%s: %s at offset %" PRIu64 ", so the mappings after that are lost",
		     walk->reader->name, why, walk->offset);
	walk->skips_compressed = walk->reader->ends_early = true;
	return 0;
}

static int take_compressed(struct record_walk *walk, const struct perf_record *record,
			   struct cst_error **error)
{
	struct span input = record->body, unused;
	cleanup_error struct cst_error *cause = NULL;

	if (record->type == RECORD_COMPRESSED2)
		input = span_first(span_from(input, 8), span_u64(input, 0));
	for (int more = !walk->skips_compressed; more;) {
		int is_damaged;

		more = unpack_records(walk->reader, &input, &unused, &cause);
		if (more < 0)
			return cst_error_code(cause) == CST_ERROR_BAD_INPUT
				       ? give_up_unpacking(walk, cst_error_message(cause))
				       : error_move(error, &cause);
		is_damaged = take_unpacked(walk->reader, &unused, error);
		if (is_damaged)
			return is_damaged < 0 ? -1
					      : give_up_unpacking(walk, "a compressed record has "
									"an impossible size");
		unpack_keep(walk->reader->unpacker, unused.size);
	}
	return 0;
}

/* Reads at least @size bytes ahead, or as many as the section and the window have. */
static int look_ahead(struct record_walk *walk, size_t size, struct cst_error **error)
{
	if (walk->ahead.size >= size)
		return 0;
	size = MIN(MAX(size, (size_t)READ_AHEAD), (size_t)WINDOW_SIZE);
	walk->ahead = (struct span){ walk->window, MIN(size, walk->end - walk->offset) };
	return file_read_at(walk->reader->fd, "the file", walk->window, walk->ahead.size,
			    walk->offset, error);
}

static void advance(struct record_walk *walk, uint64_t size)
{
	walk->offset += size;
	walk->ahead = span_from(walk->ahead, size);
}

static int stop_short(struct record_walk *walk, const char *what)
{
	if (!walk->reader->ends_early)
		capture_warn(walk->reader->capture,
			     "%s is cut short or damaged: the record at offset %" PRIu64 " %s",
			     walk->reader->name, walk->offset, what);
	walk->reader->ends_early = true;
	walk->offset = walk->end;
	return 0;
}

/* Two kinds of record are followed by data that their header's size leaves out. */
static int step_over_data(struct record_walk *walk, const struct perf_record *record, uint32_t size,
			  struct cst_error **error)
{
	uint64_t room = walk->end - walk->offset - size;
	uint64_t wanted = record->type == RECORD_AUXTRACE
				  ? span_u64(record->body, 0)
				  : (span_u32(record->body, 0) + 7ULL) & ~7ULL;
	struct extent data = { walk->reader->fd, walk->offset + size, MIN(wanted, room) };

	if (record->type == RECORD_AUXTRACE &&
	    perf_take_payload(walk->reader, record->body, data, error) < 0)
		return -1;
	if (wanted > room)
		return stop_short(walk, "has a data size that runs past the end");
	advance(walk, size + wanted);
	return 0;
}

static int step(struct record_walk *walk, struct cst_error **error)
{
	struct perf_record record;
	uint32_t size;
	int result;

	if (look_ahead(walk, RECORD_HEADER_SIZE, error) < 0)
		return -1;
	size = parse_header(walk->ahead, &record);
	if (MAX(size, (uint32_t)RECORD_HEADER_SIZE) > walk->end - walk->offset)
		return stop_short(walk, "has a size that runs past the end");
	if (size < RECORD_HEADER_SIZE)
		return stop_short(walk, "has a size of less than 8");
	if (look_ahead(walk, size, error) < 0)
		return -1;
	parse_header(walk->ahead, &record);
	if (record.type == RECORD_AUXTRACE || record.type == RECORD_TRACING_DATA)
		return step_over_data(walk, &record, size, error);
	if (record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED2)
		result = take_compressed(walk, &record, error);
	else
		result = take_record(walk->reader, &record, error);
	advance(walk, size);
	return result;
}

int perf_read_section(struct perf_reader *reader, uint64_t offset, uint64_t end,
		      struct cst_error **error)
{
	cleanup_free uint8_t *window = malloc(WINDOW_SIZE);
	struct record_walk walk = { reader, offset, end, { window, 0 }, window, false };

	if (!window)
		return error_no_memory(error);
	while (walk.offset < end)
		if (step(&walk, error) < 0)
			return -1;
	return unpack_is_midway(reader->unpacker)
		       ? stop_short(&walk, "is compressed and incomplete")
		       : 0;
}
