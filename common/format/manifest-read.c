/* SPDX-License-Identifier: Apache-2.0 */
/* Reads cstrace.yaml. */
#include <inttypes.h>

#include "common/format/manifest.h"
#include "common/util/yaml-reader.h"

#define TEXT(key, type, member, ...) YAML_FIELD(key, yaml_read_text, type, member, __VA_ARGS__)
#define NUMBER(key, type, member, ...) YAML_FIELD(key, yaml_read_u64, type, member, __VA_ARGS__)
#define ID(key, type, member, ...) YAML_FIELD(key, yaml_read_i32, type, member, __VA_ARGS__)
#define FLAG(key, type, member) YAML_FIELD(key, yaml_read_bool, type, member)
#define REQUIRED .is_required = true

/* The highest index that points into a list, which may come later in the file. */
struct reference {
	int64_t count_needed;
	struct yaml_place place;
};

struct manifest_reader {
	struct manifest manifest;
	struct reference images, buffers;
	uint64_t last_pause_end;
};

static int read_index(struct yaml_reader *reader, const struct yaml_field *field, int32_t *index,
		      struct reference *reference, struct cst_error **error)
{
	struct yaml_place place = yaml_here(reader);

	if (yaml_read_u32(reader, field, index, error) < 0)
		return -1;
	if ((uint32_t)*index >= reference->count_needed)
		*reference = (struct reference){ (int64_t)(uint32_t)*index + 1, place };
	return 0;
}

static int read_image_index(struct yaml_reader *reader, const struct yaml_field *field,
			    void *member, struct cst_error **error)
{
	struct manifest_reader *reading = yaml_root(reader);

	return read_index(reader, field, member, &reading->images, error);
}

static int read_buffer_index(struct yaml_reader *reader, const struct yaml_field *field,
			     void *member, struct cst_error **error)
{
	struct manifest_reader *reading = yaml_root(reader);

	return read_index(reader, field, member, &reading->buffers, error);
}

static int read_version(struct yaml_reader *reader, const struct yaml_field *field,
			UNUSED void *member, struct cst_error **error)
{
	struct yaml_place place = yaml_here(reader);
	uint64_t version;

	if (yaml_read_u64(reader, field, &version, error) < 0)
		return -1;
	if (version >= 1 && version <= MANIFEST_VERSION)
		return 0;
	error_set(error, CST_ERROR_UNSUPPORTED,
		  "the capture has format version %" PRIu64 ", and this cstrace reads 1 to %d",
		  version, MANIFEST_VERSION);
	error_hint(error, "read it with the cstrace that wrote it, or a later one");
	return yaml_locate(error, yaml_path(reader), place);
}

static int read_thread_name(struct yaml_reader *reader, const struct yaml_field *field,
			    void *member, struct cst_error **error)
{
	cleanup_free char *name = NULL;

	if (yaml_read_text(reader, field, &name, error) < 0)
		return -1;
	snprintf(member, sizeof(((struct history_event *)NULL)->name), "%s", name);
	return 0;
}

static int read_spaces(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		       struct cst_error **error)
{
	struct yaml_place place = yaml_here(reader);
	uint64_t spaces;

	if (yaml_read_u64(reader, field, &spaces, error) < 0)
		return -1;
	if (spaces > UINT8_MAX)
		return yaml_error_at(error, yaml_path(reader), place, "spaces is above 0xff");
	*(uint8_t *)member = spaces;
	return 0;
}

static int read_clock(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		      struct cst_error **error)
{
	((struct trace_clock *)member)->is_known = true;
	return yaml_read_mapping(reader, field, member, error);
}

static int read_event(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		      struct cst_error **error)
{
	struct yaml_place place = yaml_here(reader);
	struct history_event *event = member;

	if (yaml_read_mapping(reader, field, member, error) < 0)
		return -1;
	if (event->kind == HISTORY_MAP && event->image == UINT32_MAX)
		return yaml_error_at(error, yaml_path(reader), place, "the mapping has no image");
	if (event->kind != HISTORY_MAP)
		event->image = 0;
	event->size = MIN(event->size, UINT64_MAX - event->address);
	return 0;
}

static int read_pause(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		      struct cst_error **error)
{
	struct manifest_reader *reading = yaml_root(reader);
	struct yaml_place place = yaml_here(reader);
	const struct window *pause = member;

	if (yaml_read_mapping(reader, field, member, error) < 0)
		return -1;
	if (pause->begin < reading->last_pause_end || pause->end < pause->begin)
		return yaml_error_at(error, yaml_path(reader), place,
				     "the pause is out of order: times must rise from each begin "
				     "to its end, and on to the next begin");
	reading->last_pause_end = pause->end;
	return 0;
}

static int read_crash(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		      struct cst_error **error)
{
	((struct crash *)member)->tid = TID_UNKNOWN;
	return yaml_read_mapping(reader, field, member, error);
}

static int read_crash_pc(struct yaml_reader *reader, const struct yaml_field *field, void *member,
			 struct cst_error **error)
{
	((struct manifest_reader *)yaml_root(reader))->manifest.crash.has_pc = true;
	return yaml_read_u64(reader, field, member, error);
}

static int read_crash_address(struct yaml_reader *reader, const struct yaml_field *field,
			      void *member, struct cst_error **error)
{
	((struct manifest_reader *)yaml_root(reader))->manifest.crash.has_address = true;
	return yaml_read_u64(reader, field, member, error);
}

static const struct yaml_field property_fields[] = {
	TEXT("name", struct manifest_property, name, REQUIRED),
	TEXT("value", struct manifest_property, value, REQUIRED),
	{ 0 },
};

static const struct yaml_field source_fields[] = {
	TEXT("name", struct manifest_source, name, REQUIRED),
	ID("cpu", struct manifest_source, cpu),
	{ 0 },
};

static const struct yaml_field buffer_fields[] = {
	TEXT("name", struct manifest_buffer, name, REQUIRED),
	YAML_FIELD("framing", yaml_read_choice, struct manifest_buffer, framing,
		   .detail = manifest_framing_names),
	{ 0 },
};

static const struct yaml_field fragment_fields[] = {
	YAML_FIELD("buffer", read_buffer_index, struct manifest_fragment, buffer, REQUIRED),
	NUMBER("offset", struct manifest_fragment, offset, REQUIRED),
	NUMBER("size", struct manifest_fragment, size, REQUIRED),
	NUMBER("begin", struct manifest_fragment, window.begin),
	NUMBER("end", struct manifest_fragment, window.end),
	ID("tid", struct manifest_fragment, tid),
	FLAG("wrapped", struct manifest_fragment, wrapped),
	FLAG("truncated", struct manifest_fragment, truncated),
	{ 0 },
};

static const struct yaml_field image_fields[] = {
	TEXT("path", struct manifest_image, path, REQUIRED),
	TEXT("build-id", struct manifest_image, build_id),
	YAML_FIELD("checksum", yaml_read_u32, struct manifest_image, checksum),
	TEXT("file", struct manifest_image, file),
	TEXT("symbols", struct manifest_image, symbols),
	NUMBER("address", struct manifest_image, address),
	{ 0 },
};

static const struct yaml_field filter_fields[] = {
	YAML_FIELD("kind", yaml_read_choice, struct manifest_filter, kind,
		   .detail = manifest_filter_names, REQUIRED),
	YAML_FIELD("image", read_image_index, struct manifest_filter, image),
	NUMBER("offset", struct manifest_filter, offset),
	NUMBER("size", struct manifest_filter, size),
	{ 0 },
};

static const struct yaml_field event_fields[] = {
	NUMBER("at", struct history_event, time_ns),
	YAML_FIELD("kind", yaml_read_choice, struct history_event, kind,
		   .detail = manifest_event_names, REQUIRED),
	ID("pid", struct history_event, pid, REQUIRED),
	ID("tid", struct history_event, tid),
	ID("parent", struct history_event, parent),
	YAML_FIELD("name", read_thread_name, struct history_event, name),
	NUMBER("address", struct history_event, address),
	NUMBER("size", struct history_event, size),
	NUMBER("offset", struct history_event, offset),
	YAML_FIELD("image", read_image_index, struct history_event, image),
	YAML_FIELD("source", yaml_read_u32, struct history_event, source),
	YAML_FIELD("spaces", read_spaces, struct history_event, spaces),
	{ 0 },
};

static const struct yaml_field clock_fields[] = {
	NUMBER("zero", struct trace_clock, zero),
	NUMBER("multiplier", struct trace_clock, multiplier, REQUIRED),
	NUMBER("shift", struct trace_clock, shift),
	NUMBER("cycles", struct trace_clock, cycles),
	NUMBER("mask", struct trace_clock, mask),
	{ 0 },
};

static const struct yaml_field pause_fields[] = {
	NUMBER("begin", struct window, begin, REQUIRED),
	NUMBER("end", struct window, end, REQUIRED),
	{ 0 },
};

static const struct yaml_field crash_fields[] = {
	NUMBER("at", struct crash, time_ns),
	ID("signal", struct crash, signal, REQUIRED),
	ID("pid", struct crash, pid, REQUIRED),
	ID("tid", struct crash, tid),
	YAML_FIELD("pc", read_crash_pc, struct crash, pc),
	YAML_FIELD("address", read_crash_address, struct crash, address),
	{ 0 },
};

static const struct yaml_field trigger_fields[] = {
	NUMBER("at", struct trigger_mark, time_ns, REQUIRED),
	ID("pid", struct trigger_mark, pid),
	ID("tid", struct trigger_mark, tid),
	NUMBER("pc", struct trigger_mark, pc),
	{ 0 },
};

/* The arguments after @most are the item's defaults. */
#define LIST(list, what, function, fields, type, most, ...)                                        \
	static const type list##_initial = { __VA_ARGS__ };                                        \
	static const struct yaml_list list = {                                                     \
		{ .name = what, .read = function, .detail = fields },                              \
		sizeof(type),                                                                      \
		most,                                                                              \
		&list##_initial,                                                                   \
	}

enum { MAX_FILTERS = 256, MAX_PROPERTIES = 1024 };

LIST(properties, "the property", yaml_read_mapping, property_fields, struct manifest_property,
     MAX_PROPERTIES, 0);
LIST(sources, "the source", yaml_read_mapping, source_fields, struct manifest_source, MAX_SOURCES,
     .cpu = -1);
LIST(buffers, "the buffer", yaml_read_mapping, buffer_fields, struct manifest_buffer, MAX_BUFFERS,
     0);
LIST(fragments, "the fragment", yaml_read_mapping, fragment_fields, struct manifest_fragment,
     MAX_MANIFEST_ITEMS, .window.end = UINT64_MAX, .tid = TID_UNKNOWN);
LIST(images, "the image", yaml_read_mapping, image_fields, struct manifest_image,
     MAX_MANIFEST_ITEMS, 0);
LIST(filters, "the filter", yaml_read_mapping, filter_fields, struct manifest_filter, MAX_FILTERS,
     .image = -1);
LIST(history, "the event", read_event, event_fields, struct history_event, MAX_MANIFEST_ITEMS,
     .tid = TID_UNKNOWN, .image = UINT32_MAX);
LIST(pauses, "the pause", read_pause, pause_fields, struct window, MAX_MANIFEST_ITEMS, 0);

#define ROWS(list, ...)                                                                            \
	YAML_FIELD(#list, yaml_read_list, struct manifest_reader, manifest.list, .detail = &list,  \
		   __VA_ARGS__)

static const struct yaml_field file_fields[] = {
	{ .name = "version", .read = read_version, REQUIRED },
	ID("main-pid", struct manifest_reader, manifest.main_pid),
	FLAG("only-known-threads", struct manifest_reader, manifest.only_known_threads),
	FLAG("sampled", struct manifest_reader, manifest.sampled),
	YAML_FIELD("clock", read_clock, struct manifest_reader, manifest.clock,
		   .detail = clock_fields),
	YAML_FIELD("crash", read_crash, struct manifest_reader, manifest.crash,
		   .detail = crash_fields),
	YAML_FIELD("trigger", yaml_read_mapping, struct manifest_reader, manifest.trigger,
		   .detail = trigger_fields),
	ROWS(properties),
	ROWS(sources),
	ROWS(images),
	ROWS(filters),
	ROWS(history),
	ROWS(pauses),
	ROWS(fragments),
	NUMBER("tabled-fragments", struct manifest_reader, manifest.tabled_fragments),
	ROWS(buffers, REQUIRED),
	{ 0 },
};

static int check_reference(const char *path, const struct reference *reference, size_t count,
			   const char *what, struct cst_error **error)
{
	if (reference->count_needed <= (int64_t)count)
		return 0;
	return yaml_error_at(error, path, reference->place,
			     "there is no %s %" PRId64 ": the file lists %zu, numbered from 0",
			     what, reference->count_needed - 1, count);
}

int manifest_read(struct manifest *manifest, const char *path, struct cst_error **error)
{
	struct manifest_reader reading = { 0 };
	int result = yaml_read_file(path, MAX_MANIFEST_BYTES, file_fields, &reading, error);

	*manifest = reading.manifest;
	if (result < 0 ||
	    check_reference(path, &reading.images, manifest->images.count, "image", error) < 0)
		return -1;
	return check_reference(path, &reading.buffers, manifest->buffers.count, "buffer", error);
}
