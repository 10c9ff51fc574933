/* SPDX-License-Identifier: Apache-2.0 */
/* Untrusted text, in the documents that gdb reads and on its console. */
#pragma once

#include <stdio.h>
#include <string.h>

/* Keeps every byte, since the file must open. */
static inline void xml_write_path(FILE *out, const char *path)
{
	for (const unsigned char *at = (const unsigned char *)path; *at; at++)
		fprintf(out, strchr("&<>\"\t\n\r", *at) ? "&#%d;" : "%c", *at);
}

/* What is not printable ASCII, which could act on a terminal or spoil the document, becomes '?'. */
static inline int printable(char byte)
{
	return byte >= ' ' && byte <= '~' ? byte : '?';
}

static inline void xml_write_name(FILE *out, const char *name)
{
	for (; *name; name++)
		fprintf(out, strchr("&<>\"", *name) ? "&#%d;" : "%c", printable(*name));
}

static inline void write_printable(FILE *out, const char *text)
{
	for (; *text; text++)
		fputc(printable(*text), out);
}
