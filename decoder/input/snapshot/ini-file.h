/* SPDX-License-Identifier: Apache-2.0 */
/* An ini file in memory. Sections and keys keep their order, may repeat, and match in any case. */
#pragma once

#include <stdint.h>

#include "common/util/array.h"
#include "common/util/error.h"

struct ini_entry {
	char *key;
	char *value; /* without quotes */
	unsigned int line;
};

struct ini_section {
	char *name;
	unsigned int line;
	ARRAY(struct ini_entry) entries;
};

struct ini_file {
	char *path;
	size_t size;
	ARRAY(struct ini_section) sections; /* an empty section is left out */
};

/* Free @file even after a failure. */
int ini_file_read(struct ini_file *file, const char *path, struct cst_error **error);
void ini_file_free(struct ini_file *file);
#define cleanup_ini_file __attribute__((cleanup(ini_file_free)))

bool ini_section_is(const struct ini_section *section, const char *name);
/* The first of that name, or NULL. */
const struct ini_section *ini_find_section(const struct ini_file *file, const char *name);
/* The last of that key with a value, or NULL. @section may be NULL. */
const struct ini_entry *ini_find(const struct ini_section *section, const char *key);
/* The same, but its absence is an error. */
const struct ini_entry *ini_require(const struct ini_file *file, const struct ini_section *section,
				    const char *key, struct cst_error **error);
/* Leaves @number alone if @entry is NULL. */
int ini_number(const struct ini_file *file, const struct ini_entry *entry, uint64_t *number,
	       struct cst_error **error);
/* Cuts the next item off a comma-separated list, in place. NULL at the end. */
char *ini_next_item(char **list);

/* Every entry in every section of that name. */
#define ini_for_each(entry, file, section_name)                                                    \
	array_for_each(section_, &(file)->sections)                                                \
		if (ini_section_is(section_, section_name))                                        \
			array_for_each(entry, &section_->entries)

#define ini_error(error, file, line, format, ...)                                                  \
	error_set(error, CST_ERROR_BAD_INPUT, "%s:%u: " format, (file)->path, line, ##__VA_ARGS__)
