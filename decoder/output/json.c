/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/json.h"

static void punctuate(struct json *json, char mark)
{
	writer_char(json->out, mark);
	if (!json->is_compact)
		writer_char(json->out, ' ');
}

static void separate(struct json *json)
{
	struct json_level *level = &json->levels[json->depth - 1];

	if (level->has_lines) {
		writer_string(json->out, level->has_members ? ",\n" : "\n");
		writer_spaces(json->out, level->indent);
	} else if (level->has_members) {
		punctuate(json, ',');
	}
	level->has_members = true;
}

void json_key(struct json *json, const char *key)
{
	if (json->depth)
		separate(json);
	if (!key)
		return;
	writer_char(json->out, '"');
	writer_string(json->out, key);
	writer_char(json->out, '"');
	punctuate(json, ':');
}

static void begin(struct json *json, const char *key, const char brackets[2])
{
	json_key(json, key);
	writer_char(json->out, brackets[0]);
	json->levels[json->depth++] = (struct json_level){ .closer = brackets[1] };
}

void json_object(struct json *json, const char *key)
{
	begin(json, key, "{}");
}

void json_array(struct json *json, const char *key)
{
	begin(json, key, "[]");
}

void json_lines(struct json *json, unsigned int indent)
{
	json->levels[json->depth - 1].has_lines = true;
	json->levels[json->depth - 1].indent = indent;
}

void json_end(struct json *json)
{
	const struct json_level *level = &json->levels[--json->depth];

	if (level->has_lines) {
		writer_char(json->out, '\n');
		writer_spaces(json->out, level->indent - MIN(level->indent, 2));
	}
	writer_char(json->out, level->closer);
	if (!json->depth)
		writer_char(json->out, '\n');
}

void json_text(struct json *json, const char *key, const char *text)
{
	json_key(json, key);
	writer_json(json->out, text);
}

void json_pair(struct json *json, const char *key, const char *text)
{
	json_text(json, NULL, key);
	punctuate(json, ':');
	writer_json(json->out, text);
}

void json_number(struct json *json, const char *key, uint64_t value)
{
	json_key(json, key);
	writer_decimal(json->out, value);
}

void json_signed(struct json *json, const char *key, int64_t value)
{
	json_key(json, key);
	if (value < 0)
		writer_char(json->out, '-');
	writer_decimal(json->out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_optional(struct json *json, const char *key, bool is_known, uint64_t value)
{
	if (is_known)
		json_number(json, key, value);
	else
		json_text(json, key, NULL);
}

void json_hex(struct json *json, const char *key, uint64_t value)
{
	json_key(json, key);
	writer_char(json->out, '"');
	writer_hex(json->out, value);
	writer_char(json->out, '"');
}

void json_bool(struct json *json, const char *key, bool value)
{
	json_key(json, key);
	writer_string(json->out, value ? "true" : "false");
}
