/* SPDX-License-Identifier: Apache-2.0 */
/* Writes cstrace.yaml. Values that equal the reader's defaults are left out. */
#include <inttypes.h>

#include "common/format/manifest.h"
#include "common/util/yaml-writer.h"

static void put_number(struct yaml_writer *writer, const char *key, uint64_t value, uint64_t usual)
{
	if (value != usual)
		yaml_put_word(writer, key, "%" PRIu64, value);
}

static void put_hex(struct yaml_writer *writer, const char *key, uint64_t value)
{
	if (value)
		yaml_put_word(writer, key, "%#" PRIx64, value);
}

static void put_id(struct yaml_writer *writer, const char *key, int32_t value, int32_t usual)
{
	if (value != usual)
		yaml_put_word(writer, key, "%" PRId32, value);
}

static void put_property(struct yaml_writer *writer, const struct manifest_property *property)
{
	yaml_put_text(writer, "name", property->name);
	yaml_put_text(writer, "value", property->value);
}

static void put_source(struct yaml_writer *writer, const struct manifest_source *source)
{
	yaml_put_text(writer, "name", source->name);
	put_id(writer, "cpu", source->cpu, -1);
}

static void put_buffer(struct yaml_writer *writer, const struct manifest_buffer *buffer)
{
	yaml_put_text(writer, "name", buffer->name);
	yaml_put_word(writer, "framing", "%s", manifest_framing_names[buffer->framing]);
}

static void put_fragment(struct yaml_writer *writer, const struct manifest_fragment *fragment)
{
	yaml_put_word(writer, "buffer", "%" PRIu32, fragment->buffer);
	yaml_put_word(writer, "offset", "%" PRIu64, fragment->offset);
	yaml_put_word(writer, "size", "%" PRIu64, fragment->size);
	put_number(writer, "begin", fragment->window.begin, 0);
	put_number(writer, "end", fragment->window.end, UINT64_MAX);
	put_id(writer, "tid", fragment->tid, TID_UNKNOWN);
	yaml_put_flag(writer, "wrapped", fragment->wrapped);
	yaml_put_flag(writer, "truncated", fragment->truncated);
}

static void put_image(struct yaml_writer *writer, const struct manifest_image *image)
{
	yaml_put_text(writer, "path", image->path ?: "");
	yaml_put_text(writer, "build-id", image->build_id);
	put_hex(writer, "checksum", image->checksum);
	yaml_put_text(writer, "file", image->file);
	yaml_put_text(writer, "symbols", image->symbols);
	put_hex(writer, "address", image->address);
}

static void put_filter(struct yaml_writer *writer, const struct manifest_filter *filter)
{
	yaml_put_word(writer, "kind", "%s", manifest_filter_names[filter->kind]);
	put_id(writer, "image", filter->image, -1);
	put_hex(writer, "offset", filter->offset);
	put_hex(writer, "size", filter->size);
}

static void put_event(struct yaml_writer *writer, const struct history_event *event)
{
	char name[sizeof(event->name) + 1] = "";

	memcpy(name, event->name, sizeof(event->name));
	put_number(writer, "at", event->time_ns, 0);
	yaml_put_word(writer, "kind", "%s", manifest_event_names[event->kind]);
	yaml_put_word(writer, "pid", "%" PRId32, event->pid);
	put_id(writer, "tid", event->tid, TID_UNKNOWN);
	put_id(writer, "parent", event->parent, 0);
	yaml_put_text(writer, "name", name[0] ? name : NULL);
	put_hex(writer, "address", event->address);
	put_hex(writer, "size", event->size);
	put_hex(writer, "offset", event->offset);
	if (event->kind == HISTORY_MAP)
		yaml_put_word(writer, "image", "%" PRIu32, event->image);
	put_number(writer, "source", event->source, 0);
	put_hex(writer, "spaces", event->spaces);
}

static void put_clock(struct yaml_writer *writer, const struct trace_clock *clock)
{
	yaml_begin_row(writer, "clock");
	put_number(writer, "zero", clock->zero, 0);
	yaml_put_word(writer, "multiplier", "%" PRIu64, clock->multiplier);
	put_number(writer, "shift", clock->shift, 0);
	put_number(writer, "cycles", clock->cycles, 0);
	put_hex(writer, "mask", clock->mask);
	yaml_end_row(writer);
}

static void put_pause(struct yaml_writer *writer, const struct window *pause)
{
	yaml_put_word(writer, "begin", "%" PRIu64, pause->begin);
	yaml_put_word(writer, "end", "%" PRIu64, pause->end);
}

static void put_crash(struct yaml_writer *writer, const struct crash *crash)
{
	yaml_begin_row(writer, "crash");
	put_number(writer, "at", crash->time_ns, 0);
	yaml_put_word(writer, "signal", "%" PRId32, crash->signal);
	yaml_put_word(writer, "pid", "%" PRId32, crash->pid);
	put_id(writer, "tid", crash->tid, TID_UNKNOWN);
	if (crash->has_pc)
		yaml_put_word(writer, "pc", "%#" PRIx64, crash->pc);
	if (crash->has_address)
		yaml_put_word(writer, "address", "%#" PRIx64, crash->address);
	yaml_end_row(writer);
}

static void put_trigger(struct yaml_writer *writer, const struct trigger_mark *trigger)
{
	yaml_begin_row(writer, "trigger");
	put_number(writer, "at", trigger->time_ns, 0);
	put_id(writer, "pid", trigger->pid, 0);
	put_id(writer, "tid", trigger->tid, 0);
	if (trigger->pc)
		yaml_put_word(writer, "pc", "%#" PRIx64, trigger->pc);
	yaml_end_row(writer);
}

#define PUT_ROWS(writer, key, array, put)                                                          \
	do {                                                                                       \
		yaml_begin_list(writer, key);                                                      \
		for (size_t i = 0; i < (array)->count; i++) {                                      \
			yaml_begin_row(writer, NULL);                                              \
			put(writer, &(array)->items[i]);                                           \
			yaml_end_row(writer);                                                      \
		}                                                                                  \
		yaml_end_list(writer);                                                             \
	} while (0)

static bool is_within_limits(const struct manifest *manifest)
{
	return manifest->history.count <= MAX_MANIFEST_ITEMS &&
	       manifest->fragments.count + manifest->tabled_fragments <= MAX_MANIFEST_ITEMS &&
	       manifest->pauses.count <= MAX_MANIFEST_ITEMS &&
	       manifest->images.count <= MAX_MANIFEST_ITEMS;
}

int manifest_write(const struct manifest *manifest, int fd, struct cst_error **error)
{
	struct yaml_writer writer;

	yaml_writer_start(&writer, fd, MANIFEST_FILE);
	yaml_put_word(&writer, "version", "%d", MANIFEST_VERSION);
	PUT_ROWS(&writer, "properties", &manifest->properties, put_property);
	put_id(&writer, "main-pid", manifest->main_pid, 0);
	yaml_put_flag(&writer, "only-known-threads", manifest->only_known_threads);
	yaml_put_flag(&writer, "sampled", manifest->sampled);
	if (manifest->clock.is_known)
		put_clock(&writer, &manifest->clock);
	if (manifest->crash.signal)
		put_crash(&writer, &manifest->crash);
	if (manifest->trigger.time_ns)
		put_trigger(&writer, &manifest->trigger);
	PUT_ROWS(&writer, "sources", &manifest->sources, put_source);
	PUT_ROWS(&writer, "images", &manifest->images, put_image);
	PUT_ROWS(&writer, "filters", &manifest->filters, put_filter);
	PUT_ROWS(&writer, "history", &manifest->history, put_event);
	PUT_ROWS(&writer, "pauses", &manifest->pauses, put_pause);
	PUT_ROWS(&writer, "fragments", &manifest->fragments, put_fragment);
	put_number(&writer, "tabled-fragments", manifest->tabled_fragments, 0);
	/* The reader requires this key, so a file that was cut between two lines is noticed. */
	PUT_ROWS(&writer, "buffers", &manifest->buffers, put_buffer);
	if (yaml_writer_finish(&writer, error) < 0)
		return -1;
	if (!is_within_limits(manifest) || lseek(fd, 0, SEEK_CUR) > MAX_MANIFEST_BYTES)
		return error_set(
			error, CST_ERROR_LIMIT,
			"the manifest is past the limit of %d events, fragments or images, "
			"or of %d MiB",
			MAX_MANIFEST_ITEMS, MAX_MANIFEST_BYTES >> 20);
	return 0;
}
