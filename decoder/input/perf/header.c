/* SPDX-License-Identifier: Apache-2.0 */
/* The layout of the file: its header, attributes, records and feature sections. */
#include <inttypes.h>

#include "common/util/file.h"
#include "decoder/input/perf/perf.h"
#include "decoder/input/perf/reader.h"

enum {
	MAGIC_SIZE = 8,
	PIPE_HEADER_SIZE = 16,
	FEATURE_BITS_AT = 72,
	FILE_HEADER_SIZE = FEATURE_BITS_AT + FEATURE_COUNT / 8,
	SECTION_SIZE = 16,
	MIN_ATTRIBUTE_SIZE = 64 + SECTION_SIZE,
	MAX_ATTRIBUTE_SIZE = 1 << 16,
};

static const char magic[] = "PERFILE2", swapped_magic[] = "2ELIFREP", first_magic[] = "PERFFILE";

struct section {
	uint64_t offset, size;
};

bool perf_has_magic(const uint8_t *bytes, size_t size)
{
	return size >= MAGIC_SIZE &&
	       (!memcmp(bytes, magic, MAGIC_SIZE) || !memcmp(bytes, swapped_magic, MAGIC_SIZE) ||
		!memcmp(bytes, first_magic, MAGIC_SIZE));
}

static struct section section_at(struct span span, uint64_t offset)
{
	return (struct section){ span_u64(span, offset), span_u64(span, offset + 8) };
}

static bool is_in_file(const struct perf_reader *reader, struct section section)
{
	return section.offset <= reader->file_size &&
	       section.size <= reader->file_size - section.offset;
}

static uint8_t *load(const struct perf_reader *reader, struct section section,
		     struct cst_error **error)
{
	cleanup_free uint8_t *bytes = malloc(section.size + 1);

	if (!bytes) {
		error_no_memory(error);
		return NULL;
	}
	if (file_read_at(reader->fd, "the file", bytes, section.size, section.offset, error) < 0)
		return NULL;
	return TAKE(bytes);
}

static int refuse_section(const struct perf_reader *reader, const char *field,
			  struct section section, struct cst_error **error)
{
	error_set(error, CST_ERROR_BAD_INPUT,
		  "its %s (%" PRIu64 " bytes at offset %" PRIu64 ") lies past its end at %" PRIu64,
		  field, section.size, section.offset, reader->file_size);
	return error_hint(error, "the file is cut short or damaged; copy it again");
}

static int read_attribute(struct perf_reader *reader, struct section entry, uint64_t *id_count,
			  struct cst_error **error)
{
	cleanup_free uint8_t *bytes = load(reader, entry, error), *id_bytes = NULL;
	struct span whole = { bytes, entry.size };
	struct section ids;

	if (!bytes)
		return -1;
	ids = section_at(whole, entry.size - SECTION_SIZE);
	if (!is_in_file(reader, ids))
		return refuse_section(reader, "list of event IDs", ids, error);
	*id_count += ids.size / 8;
	if (*id_count > MAX_EVENT_IDS)
		return perf_refuse_excess("event IDs", MAX_EVENT_IDS, error);
	id_bytes = load(reader, ids, error);
	if (!id_bytes)
		return -1;
	return perf_add_attribute(reader, span_first(whole, entry.size - SECTION_SIZE),
				  (struct span){ id_bytes, ids.size }, error);
}

static int read_attributes(struct perf_reader *reader, struct span header, struct cst_error **error)
{
	uint64_t size = span_u64(header, 16), id_count = 0;
	struct section all = section_at(header, 24);

	if (size < MIN_ATTRIBUTE_SIZE || size > MAX_ATTRIBUTE_SIZE)
		return error_set(error, CST_ERROR_BAD_INPUT,
				 "its attr_size is %" PRIu64 ", not from %d to %d", size,
				 MIN_ATTRIBUTE_SIZE, MAX_ATTRIBUTE_SIZE);
	if (!is_in_file(reader, all))
		return refuse_section(reader, "attribute section", all, error);
	for (uint64_t at = 0; all.size - at >= size; at += size)
		if (read_attribute(reader, (struct section){ all.offset + at, size }, &id_count,
				   error) < 0)
			return -1;
	return 0;
}

static int read_feature(struct perf_reader *reader, unsigned int feature, struct section section,
			struct cst_error **error)
{
	cleanup_free uint8_t *bytes = NULL;

	if (feature == FEATURE_SIMPLEPERF_MAPS)
		return perf_read_section(reader, section.offset, section.offset + section.size,
					 error);
	if (!perf_wants_feature(feature))
		return 0;
	if (section.size > MAX_FEATURE_BYTES)
		return perf_refuse_excess("bytes in one feature section", MAX_FEATURE_BYTES, error);
	bytes = load(reader, section, error);
	return bytes ? perf_take_feature(reader, feature, (struct span){ bytes, section.size },
					 error)
		     : -1;
}

static bool has_feature(struct span header, unsigned int feature)
{
	return BIT(span_u64(header, FEATURE_BITS_AT + feature / 64 * 8), feature % 64);
}

static int read_features(struct perf_reader *reader, struct span header, uint64_t table,
			 struct cst_error **error)
{
	for (unsigned int feature = 0; feature < FEATURE_COUNT; feature++) {
		struct section entry = { table, SECTION_SIZE }, section = { UINT64_MAX, 0 };
		uint8_t bytes[SECTION_SIZE];

		if (!has_feature(header, feature))
			continue;
		table += SECTION_SIZE;
		if (is_in_file(reader, entry)) {
			if (file_read_at(reader->fd, "the file", bytes, entry.size, entry.offset,
					 error) < 0)
				return -1;
			section = section_at((struct span){ bytes, sizeof(bytes) }, 0);
		}
		if (!is_in_file(reader, section))
			capture_warn(reader->capture,
				     "%s is cut short or damaged after its trace%s", reader->name,
				     feature == FEATURE_BUILD_IDS ? ", and its build IDs are lost"
								  : "");
		else if (read_feature(reader, feature, section, error) < 0)
			return -1;
	}
	return 0;
}

static int read_sections(struct perf_reader *reader, struct span header, struct cst_error **error)
{
	struct section data = section_at(header, 40);

	reader->is_simpleperf = has_feature(header, FEATURE_SIMPLEPERF_META);
	reader->has_branch_list = has_feature(header, FEATURE_SIMPLEPERF_BRANCH_LIST);
	if (read_attributes(reader, header, error) < 0)
		return -1;
	if (data.offset > reader->file_size)
		return refuse_section(reader, "data section", data, error);
	if (is_in_file(reader, data) && (data.size || reader->is_simpleperf)) {
		if (read_features(reader, header, data.offset + data.size, error) < 0)
			return -1;
		return perf_read_section(reader, data.offset, data.offset + data.size, error);
	}
	if (data.size)
		capture_warn(reader->capture,
			     "%s is cut short: it has %" PRIu64 " of its %" PRIu64
			     " bytes of records, and its build IDs are lost",
			     reader->name, reader->file_size - data.offset, data.size);
	else
		capture_warn(reader->capture,
			     "perf never finished writing %s (its data size is 0), so it has no "
			     "build IDs and may lack the end of the trace",
			     reader->name);
	reader->ends_early = true;
	return perf_read_section(reader, data.offset, reader->file_size, error);
}

int perf_read_file(struct perf_reader *reader, struct cst_error **error)
{
	uint8_t bytes[FILE_HEADER_SIZE] = { 0 };
	struct span header = { bytes, MIN(reader->file_size, sizeof(bytes)) };
	uint64_t size;

	if (file_read_at(reader->fd, "the file", bytes, header.size, 0, error) < 0)
		return -1;
	if (memcmp(bytes, magic, MAGIC_SIZE) != 0)
		return error_set(error, CST_ERROR_UNSUPPORTED, "its magic is %.8s: %s", bytes,
				 memcmp(bytes, swapped_magic, MAGIC_SIZE) == 0
					 ? "files from big-endian machines are not supported"
					 : "that format is older than CoreSight support in perf");
	size = span_u64(header, 8);
	if (size == PIPE_HEADER_SIZE)
		return perf_read_section(reader, size, reader->file_size, error);
	if (header.size < FILE_HEADER_SIZE)
		return refuse_section(reader, "header", (struct section){ 0, sizeof(bytes) },
				      error);
	if (size < FILE_HEADER_SIZE)
		return error_set(error, CST_ERROR_BAD_INPUT,
				 "its header size is %" PRIu64 ", not %d or %d", size,
				 PIPE_HEADER_SIZE, FILE_HEADER_SIZE);
	return read_sections(reader, header, error);
}
