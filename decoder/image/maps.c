/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/maps.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/util/macros.h"

static bool cut_suffix(char *text, const char *suffix)
{
	size_t length = strlen(text), cut = strlen(suffix);

	if (length < cut || strcmp(text + length - cut, suffix) != 0)
		return false;
	text[length - cut] = '\0';
	return true;
}

bool maps_cut_deleted(char *path)
{
	return cut_suffix(path, " (deleted)");
}

bool maps_names_vdso(const char *path)
{
	return strncmp(path, "[vdso", strlen("[vdso")) == 0;
}

bool maps_names_kernel_page(const char *path)
{
	return strcmp(path, "[vdso]") == 0 || strcmp(path, "[vectors]") == 0 ||
	       strcmp(path, "[sigpage]") == 0;
}

bool maps_parse_line(char *line, struct maps_line *parsed)
{
	char permissions[5] = "";
	int path_at = 0;

	cut_suffix(line, "\n");
	cut_suffix(line, "\r");
	*parsed = (struct maps_line){ 0 };
	/* NOLINTNEXTLINE(cert-err34-c): the widths keep each number within its type. */
	if (sscanf(line,
		   "%16" SCNx64 "-%16" SCNx64 " %4s %16" SCNx64 " %8" SCNx32 ":%8" SCNx32
		   " %20" SCNu64 " %n",
		   &parsed->start, &parsed->end, permissions, &parsed->offset, &parsed->major,
		   &parsed->minor, &parsed->inode, &path_at) != 7)
		return false;
	parsed->is_executable = permissions[2] == 'x';
	parsed->is_writable = permissions[1] == 'w';
	parsed->is_shared = permissions[3] == 's';
	parsed->is_deleted = maps_cut_deleted(line + path_at);
	parsed->path = line + path_at;
	return parsed->start < parsed->end;
}

static bool is_shared_memory(const char *path)
{
	static const char *const prefixes[] = { "/memfd:", "/dev/", "/SYSV", "/run/shm/", "[anon" };

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}

bool maps_has_writable_alias(const struct maps_line *line)
{
	return line->is_shared &&
	       (line->is_writable || line->is_deleted || is_shared_memory(line->path));
}

bool maps_is_generated(const struct maps_line *line)
{
	return (!line->inode && !maps_names_kernel_page(line->path)) ||
	       maps_has_writable_alias(line) || strcmp(line->path, "/dev/zero") == 0;
}
