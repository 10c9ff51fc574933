/* SPDX-License-Identifier: Apache-2.0 */
/* The readers of single values. */
#include <string.h>

#include "common/util/base64.h"
#include "common/util/text.h"
#include "common/util/yaml-reader.h"

int yaml_read_text(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		   struct cst_error **error)
{
	const char *text = yaml_scalar(reader, field, error);
	char **copy = member;

	if (!text)
		return -1;
	free(*copy);
	*copy = strdup(text);
	if (!*copy)
		return error_no_memory(error);
	if (yaml_is_binary(reader) && !base64_decode(*copy))
		return yaml_error(error, reader, "%s is not a name in base64", field->name);
	return yaml_step(reader, error);
}

static int refuse(struct yaml_reader *reader, const struct yaml_field *field, const char *text,
		  const char *expected, struct cst_error **error)
{
	return yaml_error(error, reader, "%s is '%.80s', which is not %s", field->name, text,
			  expected);
}

int yaml_read_bool(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		   struct cst_error **error)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };
	const char *text = yaml_scalar(reader, field, error);

	if (!text)
		return -1;
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*(bool *)member = i % 2;
			return yaml_step(reader, error);
		}
	}
	return refuse(reader, field, text, "true or false", error);
}

static int read_with(bool (*convert)(const char *, uint64_t *), const char *expected,
		     struct yaml_reader *reader, const struct yaml_field *field, uint64_t *value,
		     struct cst_error **error)
{
	const char *text = yaml_scalar(reader, field, error);

	if (!text)
		return -1;
	return convert(text, value) ? yaml_step(reader, error)
				    : refuse(reader, field, text, expected, error);
}

int yaml_read_u64(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		  struct cst_error **error)
{
	return read_with(text_to_number, "a whole number", reader, field, member, error);
}

int yaml_read_size(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		   struct cst_error **error)
{
	return read_with(text_to_size, "a size such as 64K or 4M", reader, field, member, error);
}

int yaml_read_duration(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		       struct cst_error **error)
{
	return read_with(text_to_duration, "a time such as 2ms, 5s or 1h", reader, field, member,
			 error);
}

static bool to_u32(const char *text, uint64_t *number)
{
	return text_to_number(text, number) && *number <= UINT32_MAX;
}

int yaml_read_u32(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		  struct cst_error **error)
{
	uint64_t value;

	if (read_with(to_u32, "a whole number below 2^32", reader, field, &value, error) < 0)
		return -1;
	*(uint32_t *)member = value;
	return 0;
}

static bool to_i32(const char *text, uint64_t *number)
{
	bool is_negative = text[0] == '-';

	if (!text_to_number(text + is_negative, number) ||
	    *number > (uint64_t)INT32_MAX + is_negative)
		return false;
	*number = is_negative ? -*number : *number;
	return true;
}

int yaml_read_i32(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		  struct cst_error **error)
{
	uint64_t value;

	if (read_with(to_i32, "an integer of 32 bits", reader, field, &value, error) < 0)
		return -1;
	*(int32_t *)member = (int32_t)value;
	return 0;
}

int yaml_read_choice(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		     struct cst_error **error)
{
	const char *text = yaml_scalar(reader, field, error);
	int index = text ? yaml_choose(reader, text, field->name, field->detail, error) : -1;

	if (index < 0)
		return -1;
	memcpy(member, &index, sizeof(index));
	return yaml_step(reader, error);
}
