/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Reads a YAML file into structures that tables describe, as a stream. Keys and choices match in
 * any case, with - and _ alike. Every error starts with FILE:LINE:COLUMN.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/util/error.h"

struct yaml_reader;
struct yaml_field;

/* Reads the current value into @member, and steps past it. */
typedef int yaml_read_fn(struct yaml_reader *reader, const struct yaml_field *field, void *member,
			 struct cst_error **error);

/* One key of a mapping. A table has at most 64, and ends with a zeroed one. */
struct yaml_field {
	const char *name;
	yaml_read_fn *read;
	size_t offset; /* of the member */
	const void *detail; /* for @read */
	bool is_required;
};

#define YAML_FIELD(key, function, type, member, ...)                                               \
	{                                                                                          \
		.name = key, .read = function, .offset = offsetof(type, member), __VA_ARGS__       \
	}

/* The detail of yaml_read_list(). An item is zeroed, or a copy of @initial, and then read. */
struct yaml_list {
	struct yaml_field item;
	size_t item_size, limit;
	const void *initial;
};

/* Where a value starts, for errors that show only once more has been read. */
struct yaml_place {
	unsigned int line, column;
};

/* The first member of each item of yaml_read_named(). The caller frees @text. */
struct yaml_name {
	char *text;
	struct yaml_place place;
};

/* Reads the file's one mapping into @object. Keys that are absent or empty leave it alone. */
int yaml_read_file(const char *path, uint64_t size_limit, const struct yaml_field *fields,
		   void *object, struct cst_error **error);

/* By the type of the member: */
yaml_read_fn yaml_read_text; /* char *, which the caller frees even after a failure */
yaml_read_fn yaml_read_bool; /* bool */
yaml_read_fn yaml_read_u64; /* uint64_t */
yaml_read_fn yaml_read_u32; /* uint32_t */
yaml_read_fn yaml_read_i32; /* int32_t */
yaml_read_fn yaml_read_size; /* uint64_t bytes, as in 4M */
yaml_read_fn yaml_read_duration; /* uint64_t nanoseconds, as in 2ms */
yaml_read_fn yaml_read_choice; /* an enum: the index in a detail of names that ends with NULL */
yaml_read_fn yaml_read_mapping; /* a structure; the detail is its table */
yaml_read_fn yaml_read_list; /* an ARRAY(); a lone value is a list of one */
yaml_read_fn yaml_read_named; /* the same, from a mapping whose keys the user chooses */

/* For other readers: the current value's text until yaml_step(), or NULL if it is no scalar. */
const char *yaml_scalar(struct yaml_reader *reader, const struct yaml_field *field,
			struct cst_error **error);
int yaml_step(struct yaml_reader *reader, struct cst_error **error);
/* Reads each item of a list, or a lone value, into the same @member. */
int yaml_read_each(struct yaml_reader *reader, const struct yaml_field *field, void *member,
		   yaml_read_fn *read_one, struct cst_error **error);
bool yaml_is_same_word(const char *a, const char *b);
struct yaml_place yaml_here(const struct yaml_reader *reader);
const char *yaml_path(const struct yaml_reader *reader);
/* The object that yaml_read_file() was given. */
void *yaml_root(const struct yaml_reader *reader);
/* The index of @word in @names, which ends with NULL. Fails with a suggestion. */
int yaml_choose(struct yaml_reader *reader, const char *word, const char *what,
		const char *const *names, struct cst_error **error);
/* Whether the current value is marked !!binary. */
bool yaml_is_binary(const struct yaml_reader *reader);

/* Puts FILE:LINE:COLUMN before the error that is set. Returns -1. */
int yaml_locate(struct cst_error **error, const char *path, struct yaml_place place);

#define yaml_error_at(error, path, place, ...)                                                     \
	({                                                                                         \
		error_set(error, CST_ERROR_BAD_INPUT, __VA_ARGS__);                                \
		yaml_locate(error, path, place);                                                   \
		-1;                                                                                \
	})
#define yaml_error(error, reader, ...)                                                             \
	yaml_error_at(error, yaml_path(reader), yaml_here(reader), __VA_ARGS__)
