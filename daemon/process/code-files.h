/* SPDX-License-Identifier: Apache-2.0 */
/* The files that traced processes map. Each is held open, so it outlives its name and its process.
 */
#pragma once

#include <string.h>
#include <sys/stat.h>

#include "common/util/error.h"
#include "common/util/hash-map.h"
#include "decoder/image/build-id.h"
#include "decoder/image/maps.h"

struct code_file {
	uint32_t id; /* never used twice */
	char *path;
	int fd; /* -1 for anonymous memory, and for a file that was out of reach */
	struct stat status; /* when it was opened */
	struct build_id build_id;
	bool was_fresh; /* it had changed within the tick of the clock in which it was opened */
	uint64_t code_end; /* the offset where an ELF file's last executable segment ends, or 0 */
	uint64_t address; /* of raw kernel text; 0 for any other file */
	uint64_t key, subkey;
	bool is_in_use; /* for code_files_sweep() */
};

/* A zeroed one is empty. */
struct code_files {
	struct hash_map by_id, by_content;
	uint32_t next_id;
};

/* The file behind a mapping that @pid has or had. NULL when memory runs out. */
struct code_file *code_files_open(struct code_files *files, pid_t pid,
				  const struct maps_line *mapping);
/* Takes @fd, which may be -1. NULL when memory runs out. */
struct code_file *code_files_adopt(struct code_files *files, const char *path, int fd);
/* NULL if it has been swept away. */
struct code_file *code_files_get(const struct code_files *files, uint32_t id);
/* Lets go of every file that is not marked as in use, and clears the marks. */
void code_files_sweep(struct code_files *files);
void code_files_free(struct code_files *files);

/* Whether it still holds the bytes that were mapped. */
bool code_file_is_intact(const struct code_file *file);
/* As code_checksum() gives it. This reads all of its code. */
uint32_t code_file_checksum(const struct code_file *file);

static inline bool code_file_is_anonymous(const struct code_file *file)
{
	return strcmp(file->path, "//anon") == 0;
}
