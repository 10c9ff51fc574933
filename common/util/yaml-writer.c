/* SPDX-License-Identifier: Apache-2.0 */
#include "common/util/yaml-writer.h"

#include <stdarg.h>

#include "common/util/base64.h"
#include "common/util/file.h"

static int write_bytes(void *context, unsigned char *bytes, size_t size)
{
	struct yaml_writer *writer = context;

	return file_write_all(writer->fd, writer->name, bytes, size, &writer->failure) == 0;
}

static void emit(struct yaml_writer *writer, yaml_event_t *event, bool is_made)
{
	if (is_made && writer->failure)
		yaml_event_delete(event);
	else if (!is_made || !yaml_emitter_emit(&writer->emitter, event))
		error_no_memory(&writer->failure);
}

/* @kind is a part of the name of libyaml's function that makes the event. */
#define EMIT(writer, kind, ...)                                                                    \
	do {                                                                                       \
		yaml_event_t event_;                                                               \
		emit(writer, &event_, yaml_##kind##_event_initialize(&event_, ##__VA_ARGS__));     \
	} while (0)

void yaml_writer_start(struct yaml_writer *writer, int fd, const char *name)
{
	*writer = (struct yaml_writer){ .fd = fd, .name = name };
	if (!yaml_emitter_initialize(&writer->emitter))
		error_no_memory(&writer->failure);
	yaml_emitter_set_output(&writer->emitter, write_bytes, writer);
	yaml_emitter_set_unicode(&writer->emitter, true);
	yaml_emitter_set_width(&writer->emitter, -1);
	EMIT(writer, stream_start, YAML_UTF8_ENCODING);
	EMIT(writer, document_start, NULL, NULL, NULL, true);
	EMIT(writer, mapping_start, NULL, NULL, true, YAML_BLOCK_MAPPING_STYLE);
}

int yaml_writer_finish(struct yaml_writer *writer, struct cst_error **error)
{
	EMIT(writer, mapping_end);
	EMIT(writer, document_end, true);
	EMIT(writer, stream_end);
	yaml_emitter_delete(&writer->emitter);
	return writer->failure ? error_move(error, &writer->failure) : 0;
}

static void put_plain(struct yaml_writer *writer, const char *word)
{
	if (word)
		EMIT(writer, scalar, NULL, NULL, (yaml_char_t *)word, -1, true, true,
		     YAML_PLAIN_SCALAR_STYLE);
}

void yaml_begin_list(struct yaml_writer *writer, const char *key)
{
	put_plain(writer, key);
	EMIT(writer, sequence_start, NULL, NULL, true, YAML_BLOCK_SEQUENCE_STYLE);
}

void yaml_end_list(struct yaml_writer *writer)
{
	EMIT(writer, sequence_end);
}

void yaml_begin_row(struct yaml_writer *writer, const char *key)
{
	put_plain(writer, key);
	EMIT(writer, mapping_start, NULL, NULL, true, YAML_FLOW_MAPPING_STYLE);
}

void yaml_end_row(struct yaml_writer *writer)
{
	EMIT(writer, mapping_end);
}

/* libyaml writes surrogates and values past U+10FFFF, and then refuses to read them. */
static bool is_within_unicode(const char *text)
{
	for (const uint8_t *byte = (const uint8_t *)text; *byte; byte++)
		if ((byte[0] == 0xed && byte[1] >= 0xa0) || (byte[0] == 0xf4 && byte[1] >= 0x90) ||
		    byte[0] > 0xf4)
			return false;
	return true;
}

void yaml_put_text(struct yaml_writer *writer, const char *key, const char *text)
{
	cleanup_free char *encoded = NULL;
	yaml_event_t event;

	if (!text)
		return;
	put_plain(writer, key);
	if (is_within_unicode(text) &&
	    yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *)text, -1, true, true,
					 YAML_DOUBLE_QUOTED_SCALAR_STYLE)) {
		emit(writer, &event, true);
		return;
	}
	encoded = base64_encode(text);
	if (!encoded)
		error_no_memory(&writer->failure);
	else
		EMIT(writer, scalar, NULL, (yaml_char_t *)"tag:yaml.org,2002:binary",
		     (yaml_char_t *)encoded, -1, false, false, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
}

void yaml_put_word(struct yaml_writer *writer, const char *key, const char *format, ...)
{
	va_list arguments;
	char word[32];

	va_start(arguments, format);
	vsnprintf(word, sizeof(word), format, arguments);
	va_end(arguments);
	put_plain(writer, key);
	put_plain(writer, word);
}

void yaml_put_flag(struct yaml_writer *writer, const char *key, bool value)
{
	if (value)
		yaml_put_word(writer, key, "true");
}
