/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Reduces gigabytes of text on standard input to something that can be checked.
 *
 *   read-text ranges        the flows of flows.h, from --format=ranges
 *   read-text jumps         the lines of --format=branches that do not lead to the next instruction
 *   read-text starts TEXT   the lines that start with TEXT
 *   read-text has TEXT      the lines that hold TEXT
 *   read-text sum TEXT      the sum of the decimal numbers that follow TEXT
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "flows.h"

enum { BUFFER_SIZE = 1 << 20 };

static struct flows flows;
static const char *text;
static size_t text_size;

/* Reads "0x..." and the separator after it, several times faster than strtoull() does. */
static uint64_t read_hex(char **at)
{
	uint64_t value = 0;

	for (*at += 2; **at >= '0'; ++*at)
		value = value << 4 | (**at <= '9' ? **at - '0' : **at - 'a' + 10);
	++*at;
	return value;
}

static char *next_field(char *at)
{
	char *tab = strchr(at, '\t');

	if (!tab)
		errx(1, "a field is missing after: %s", at);
	return tab + 1;
}

static uint64_t add_range(char *line)
{
	static const char context[] = "# context ", thread[] = " tid=";

	if (line[0] != '#') {
		uint64_t source = read_hex(&line), start = read_hex(&line), end = read_hex(&line);

		flows_add_range(&flows, source, start, end, strtoull(line, NULL, 10));
	} else if (strncmp(line, context, strlen(context)) == 0) {
		const char *tid = strstr(line, thread);

		flows_set_thread(&flows, strtoul(line + strlen(context), NULL, 0),
				 tid ? (int32_t)strtol(tid + strlen(thread), NULL, 10) : -1);
	}
	return 0;
}

static uint64_t is_jump(char *line)
{
	if (line[0] == '#')
		return 0;
	line = next_field(next_field(line));
	uint64_t from = read_hex(&line);

	line = next_field(line);
	return line[0] == '0' && read_hex(&line) != from + 4;
}

static uint64_t starts(char *line)
{
	return strncmp(line, text, text_size) == 0;
}

static uint64_t has(char *line)
{
	return strstr(line, text) != NULL;
}

static uint64_t number_after(char *line)
{
	const char *found = strstr(line, text);

	return found ? strtoull(found + text_size, NULL, 10) : 0;
}

static uint64_t sum_lines(uint64_t (*value_of)(char *line))
{
	static char buffer[BUFFER_SIZE];
	uint64_t total = 0;
	size_t held = 0;

	fcntl(STDIN_FILENO, F_SETPIPE_SZ, BUFFER_SIZE);
	for (ssize_t size; (size = read(STDIN_FILENO, buffer + held, BUFFER_SIZE - held)) > 0;) {
		char *line = buffer, *end = buffer + held + size;

		for (char *next; (next = memchr(line, '\n', end - line)); line = next + 1) {
			*next = '\0';
			total += value_of(line);
		}
		held = end - line;
		memmove(buffer, line, held);
	}
	if (held)
		errx(1, "a line is too long, or has no end");
	return total;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		uint64_t (*value_of)(char *line);
	} modes[] = {
		{ "jumps", is_jump },
		{ "starts", starts },
		{ "has", has },
		{ "sum", number_after },
	};

	text = argc > 2 ? argv[2] : "";
	text_size = strlen(text);
	if (argc > 1 && strcmp(argv[1], "ranges") == 0) {
		sum_lines(add_range);
		flows_finish(&flows);
		return 0;
	}
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++)
		if (strcmp(argv[1], modes[i].name) == 0)
			return printf("%" PRIu64 "\n", sum_lines(modes[i].value_of)) < 0;
	errx(2, "usage: read-text ranges|jumps|starts|has|sum [TEXT]");
}
