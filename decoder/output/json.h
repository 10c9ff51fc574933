/* SPDX-License-Identifier: Apache-2.0 */
/* Writes JSON. It places the commas, colons and brackets, so that no writer has to. */
#pragma once

#include "decoder/output/escape.h"

enum { JSON_MAX_DEPTH = 8 };

struct json_level {
	char closer;
	bool has_members, has_lines;
	uint8_t indent;
};

/* Set @out, and @is_compact for no spaces; zero the rest. */
struct json {
	struct writer *out;
	bool is_compact;
	unsigned int depth;
	struct json_level levels[JSON_MAX_DEPTH];
};

/* For more members of an object whose start has been written elsewhere. */
static inline struct json json_resume(struct writer *out)
{
	return (struct json){ out, true, 1, { { '}', .has_members = true } } };
}

/* Every @key is a constant, or NULL for an item of an array and for the outermost value. */
void json_object(struct json *json, const char *key);
void json_array(struct json *json, const char *key);
/* Gives each member of what was just begun a line of its own. */
void json_lines(struct json *json, unsigned int indent);
/* Ends the innermost object or array. The outermost also ends the line. */
void json_end(struct json *json);

/* Starts a member whose value the caller writes. */
void json_key(struct json *json, const char *key);
/* Untrusted text, or null for NULL. */
void json_text(struct json *json, const char *key, const char *text);
/* The same where the key is untrusted too. */
void json_pair(struct json *json, const char *key, const char *text);
void json_number(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);
/* Null unless @is_known. */
void json_optional(struct json *json, const char *key, bool is_known, uint64_t value);
/* A string such as "0x1f", since many readers round big numbers. */
void json_hex(struct json *json, const char *key, uint64_t value);
void json_bool(struct json *json, const char *key, bool value);
