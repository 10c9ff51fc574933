/* SPDX-License-Identifier: Apache-2.0 */
/* The structure of a file. Only tables lead into a nested value, so they bound the depth. */
#include "common/util/yaml-reader.h"

#include <ctype.h>
#include <fcntl.h>
#include <yaml.h>

#include "common/util/array.h"
#include "common/util/file.h"
#include "common/util/text.h"

enum { MAX_FIELDS = 64 };

struct yaml_reader {
	const char *path;
	const char *text;
	void *root;
	yaml_parser_t parser;
	yaml_event_t event;
};

const char *yaml_path(const struct yaml_reader *reader)
{
	return reader->path;
}

void *yaml_root(const struct yaml_reader *reader)
{
	return reader->root;
}

static struct yaml_place place_of(yaml_mark_t mark)
{
	return (struct yaml_place){ mark.line + 1, mark.column + 1 };
}

struct yaml_place yaml_here(const struct yaml_reader *reader)
{
	return place_of(reader->event.start_mark);
}

int yaml_locate(struct cst_error **error, const char *path, struct yaml_place place)
{
	return error_prefix(error, "%s:%u:%u", path, place.line, place.column);
}

static int report_syntax(const struct yaml_reader *reader, struct cst_error **error)
{
	const yaml_parser_t *parser = &reader->parser;
	yaml_mark_t mark = parser->problem_mark;

	if (parser->error == YAML_MEMORY_ERROR)
		return error_no_memory(error);
	/* For bytes that are not text, libyaml gives only an offset. */
	for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++) {
		mark.line += reader->text[i] == '\n';
		mark.column = reader->text[i] == '\n' ? 0 : mark.column + 1;
	}
	yaml_error_at(error, reader->path, place_of(mark), "%s%s%s", parser->problem,
		      parser->context ? " " : "", parser->context ?: "");
	if (parser->error == YAML_READER_ERROR)
		return error_hint(error, "save the file as UTF-8");
	return error_hint(error, "indent with spaces, and quote a value that holds : or #");
}

int yaml_step(struct yaml_reader *reader, struct cst_error **error)
{
	yaml_event_delete(&reader->event);
	if (!yaml_parser_parse(&reader->parser, &reader->event))
		return report_syntax(reader, error);
	if (reader->event.type != YAML_ALIAS_EVENT)
		return 0;
	yaml_error(error, reader, "aliases are not supported");
	return error_hint(error, "write the value out, and quote it if it starts with *");
}

const char *yaml_scalar(struct yaml_reader *reader, const struct yaml_field *field,
			struct cst_error **error)
{
	const yaml_event_t *event = &reader->event;

	if (event->type != YAML_SCALAR_EVENT)
		yaml_error(error, reader, "%s must be a single value", field->name);
	else if (strlen((const char *)event->data.scalar.value) != event->data.scalar.length)
		yaml_error(error, reader, "%s holds a zero byte", field->name);
	else
		return (const char *)event->data.scalar.value;
	return NULL;
}

bool yaml_is_binary(const struct yaml_reader *reader)
{
	const char *tag = (const char *)reader->event.data.scalar.tag;

	return tag && strcmp(tag, "tag:yaml.org,2002:binary") == 0;
}

static bool is_null(const yaml_event_t *event)
{
	const char *text;

	if (event->type != YAML_SCALAR_EVENT || !event->data.scalar.plain_implicit)
		return false;
	text = (const char *)event->data.scalar.value;
	return !text[0] || strcmp(text, "~") == 0 ||
	       (event->data.scalar.length == strlen("null") && strcasecmp(text, "null") == 0);
}

static int fold(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

bool yaml_is_same_word(const char *a, const char *b)
{
	for (; *a && (*a == *b || fold(*a) == fold(*b)); a++)
		b++;
	return !*a && !*b;
}

static int list_names(const char *const *names, struct cst_error **error)
{
	char list[1024] = "";

	for (size_t i = 0; names[i]; i++)
		if (names[i][0])
			snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s%s",
				 list[0] ? ", " : "", names[i]);
	return error_hint(error, "use one of: %s", list);
}

int yaml_choose(struct yaml_reader *reader, const char *word, const char *what,
		const char *const *names, struct cst_error **error)
{
	struct suggestion suggestion = { .typed = word };

	for (int i = 0; names[i]; i++)
		if (word[0] && yaml_is_same_word(word, names[i]))
			return i;
	for (int i = 0; names[i]; i++)
		if (names[i][0])
			suggestion_offer(&suggestion, names[i]);
	yaml_error(error, reader, "unknown %s '%.80s'", what, word);
	return suggestion.best ? error_hint(error, "did you mean '%s'?", suggestion.best)
			       : list_names(names, error);
}

/* @seen and @given get the key's bit; only @given if it has a value. */
static int read_entry(struct yaml_reader *reader, const struct yaml_field *fields,
		      const char *const *names, void *object, uint64_t *seen, uint64_t *given,
		      struct cst_error **error)
{
	const char *key = yaml_scalar(reader, &(struct yaml_field){ .name = "a key" }, error);
	int index = key ? yaml_choose(reader, key, "key", names, error) : -1;

	if (index < 0)
		return -1;
	if (BIT(*seen, index))
		return yaml_error(error, reader, "%s is given twice", names[index]);
	*seen |= 1ULL << index;
	if (yaml_step(reader, error) < 0)
		return -1;
	if (is_null(&reader->event))
		return yaml_step(reader, error);
	*given |= 1ULL << index;
	return fields[index].read(reader, &fields[index], (char *)object + fields[index].offset,
				  error);
}

int yaml_read_mapping(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		      struct cst_error **error)
{
	const struct yaml_field *fields = field->detail;
	const char *names[MAX_FIELDS + 1] = { NULL };
	struct yaml_place start = yaml_here(reader);
	uint64_t seen = 0, given = 0;

	for (size_t i = 0; i < MAX_FIELDS && fields[i].name; i++)
		names[i] = fields[i].name;
	if (reader->event.type != YAML_MAPPING_START_EVENT && !is_null(&reader->event)) {
		yaml_error(error, reader, "%s must hold keys and values", field->name);
		return error_hint(error, "write each as KEY: VALUE, with a space after the colon");
	}
	if (!is_null(&reader->event)) {
		if (yaml_step(reader, error) < 0)
			return -1;
		while (reader->event.type != YAML_MAPPING_END_EVENT)
			if (read_entry(reader, fields, names, member, &seen, &given, error) < 0)
				return -1;
	}
	for (size_t i = 0; names[i]; i++)
		if (fields[i].is_required && !BIT(given, i))
			return yaml_error_at(error, reader->path, start, "%s has no %s",
					     field->name, names[i]);
	return yaml_step(reader, error);
}

static int read_item(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		     struct cst_error **error)
{
	const struct yaml_list *list = field->detail;
	struct yaml_field item_field = list->item;
	ARRAY(char) array;
	char *item;

	memcpy(&array, member, sizeof(array));
	if (array.count >= list->limit) {
		error_set(error, CST_ERROR_LIMIT, "%s has more than the limit of %zu items",
			  field->name, list->limit);
		return yaml_locate(error, reader->path, yaml_here(reader));
	}
	if (!array_grow_zeroed(&array.items, &array.capacity, &array.count, array.count + 1,
			       list->item_size))
		return error_no_memory(error);
	memcpy(member, &array, sizeof(array));
	item = array.items + (array.count - 1) * list->item_size;
	if (list->initial)
		memcpy(item, list->initial, list->item_size);
	item_field.name = item_field.name ?: field->name;
	return item_field.read(reader, &item_field, item, error);
}

int yaml_read_each(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		   yaml_read_fn *read_one, struct cst_error **error)
{
	if (reader->event.type != YAML_SEQUENCE_START_EVENT)
		return read_one(reader, field, member, error);
	if (yaml_step(reader, error) < 0)
		return -1;
	while (reader->event.type != YAML_SEQUENCE_END_EVENT)
		if (read_one(reader, field, member, error) < 0)
			return -1;
	return yaml_step(reader, error);
}

int yaml_read_list(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		   struct cst_error **error)
{
	return yaml_read_each(reader, field, member, read_item, error);
}

static struct yaml_name *name_at(const struct yaml_field *field, const void *member, size_t index)
{
	const struct yaml_list *list = field->detail;
	char *items;

	memcpy(&items, member, sizeof(items));
	return (struct yaml_name *)(items + index * list->item_size);
}

static int read_named_item(struct yaml_reader *reader, const struct yaml_field *field, void *member,
			   size_t index, struct cst_error **error)
{
	const char *key = yaml_scalar(reader, &(struct yaml_field){ .name = "a name" }, error);
	cleanup_free char *name = key ? strdup(key) : NULL;
	struct yaml_place place = yaml_here(reader);

	if (!name)
		return error_no_memory(error);
	for (size_t i = 0; i < index; i++)
		if (yaml_is_same_word(name, name_at(field, member, i)->text))
			return yaml_error(error, reader, "%.80s is given twice", name);
	if (yaml_step(reader, error) < 0 || read_item(reader, field, member, error) < 0)
		return -1;
	*name_at(field, member, index) = (struct yaml_name){ TAKE(name), place };
	return 0;
}

int yaml_read_named(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		    struct cst_error **error)
{
	if (reader->event.type != YAML_MAPPING_START_EVENT) {
		yaml_error(error, reader, "%s must hold names", field->name);
		return error_hint(error, "write each as NAME: on a line of its own, with no dash, "
					 "and indent its keys below it");
	}
	if (yaml_step(reader, error) < 0)
		return -1;
	for (size_t i = 0; reader->event.type != YAML_MAPPING_END_EVENT; i++)
		if (read_named_item(reader, field, member, i, error) < 0)
			return -1;
	return yaml_step(reader, error);
}

static bool is_between_values(const yaml_event_t *event)
{
	return event->type == YAML_NO_EVENT || event->type == YAML_STREAM_START_EVENT ||
	       event->type == YAML_DOCUMENT_START_EVENT || event->type == YAML_DOCUMENT_END_EVENT ||
	       is_null(event);
}

static int skip_to_value(struct yaml_reader *reader, struct cst_error **error)
{
	while (is_between_values(&reader->event))
		if (yaml_step(reader, error) < 0)
			return -1;
	return 0;
}

static int read_stream(struct yaml_reader *reader, const struct yaml_field *fields, void *object,
		       struct cst_error **error)
{
	const struct yaml_field root = { .name = "the file", .detail = fields };

	if (skip_to_value(reader, error) < 0)
		return -1;
	if (reader->event.type == YAML_STREAM_END_EVENT) {
		for (; fields->name; fields++)
			if (fields->is_required)
				return yaml_error(error, reader, "the file has no %s",
						  fields->name);
		return 0;
	}
	if (yaml_read_mapping(reader, &root, object, error) < 0 || skip_to_value(reader, error) < 0)
		return -1;
	if (reader->event.type != YAML_STREAM_END_EVENT)
		return yaml_error(error, reader, "a second document starts here");
	return 0;
}

int yaml_read_file(const char *path, uint64_t size_limit, const struct yaml_field *fields,
		   void *object, struct cst_error **error)
{
	size_t size;
	cleanup_free char *text = file_read_text(AT_FDCWD, path, size_limit, &size, error);
	struct yaml_reader reader = { .path = path, .text = text, .root = object };
	int result;

	if (!text)
		return -1;
	if (!yaml_parser_initialize(&reader.parser))
		return error_no_memory(error);
	yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, size);
	result = read_stream(&reader, fields, object, error);
	yaml_event_delete(&reader.event);
	yaml_parser_delete(&reader.parser);
	return result;
}
