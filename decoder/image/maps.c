/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/maps.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool cut_suffix(char *text, const char *suffix)
{
	size_t length = strlen(text), cut = strlen(suffix);

	if (length < cut || strcmp(text + length - cut, suffix) != 0)
		return false;
	text[length - cut] = '\0';
	return true;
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
	parsed->is_deleted = cut_suffix(line + path_at, " (deleted)");
	parsed->path = line + path_at;
	return parsed->start < parsed->end;
}
