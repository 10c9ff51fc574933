/* SPDX-License-Identifier: Apache-2.0 */
#include "common/util/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_SUGGESTION = 127 };

struct unit {
	const char *names; /* each between spaces */
	uint64_t scale;
};

char *text_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = text_vformat(format, arguments);
	va_end(arguments);
	return text;
}

char *text_vformat(const char *format, va_list arguments)
{
	char *text;

	return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

static bool read_number(const char *text, uint64_t *number, char **end)
{
	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*number = strtoull(text, end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	return errno == 0;
}

bool text_to_number(const char *text, uint64_t *number)
{
	char *end;

	return read_number(text, number, &end) && *end == '\0';
}

/* Moves *@text past a number and the spaces around it. */
static bool take_number(const char **text, uint64_t *number)
{
	char *end;

	if (!read_number(*text + strspn(*text, " \t"), number, &end))
		return false;
	*text = end + strspn(end, " \t\r\n");
	return true;
}

bool text_next_range(const char **list, uint64_t *first, uint64_t *last)
{
	const char *text = *list;

	if (!take_number(&text, first))
		return false;
	*last = *first;
	if (*text == '-') {
		text++;
		if (!take_number(&text, last) || *last < *first)
			return false;
	}
	*list = *text == ',' ? text + 1 : NULL;
	return *text == ',' || *text == '\0';
}

static bool read_quantity(const char *text, const struct unit *units, uint64_t *quantity)
{
	uint64_t whole, numerator = 0, denominator = 1;
	char *end, name[16];

	if (!read_number(text, &whole, &end))
		return false;
	if (*end == '.') {
		for (end++; isdigit((unsigned char)*end) && denominator < 1000000000000; end++) {
			numerator = 10 * numerator + (*end - '0');
			denominator *= 10;
		}
	}
	end += strspn(end, " ");
	if (strchr(end, ' ') || snprintf(name, sizeof(name), " %s ", end) >= (int)sizeof(name))
		return false;
	for (; units->names; units++) {
		uint64_t part = (long double)numerator * units->scale / denominator + 0.5L;

		if (strcasestr(units->names, name))
			return !__builtin_mul_overflow(whole, units->scale, quantity) &&
			       !__builtin_add_overflow(*quantity, part, quantity);
	}
	return false;
}

bool text_to_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "  b ", 1 },
		{ " k kb kib ", 1ULL << 10 },
		{ " m mb mib ", 1ULL << 20 },
		{ " g gb gib ", 1ULL << 30 },
		{ " t tb tib ", 1ULL << 40 },
		{ NULL, 0 },
	};

	return read_quantity(text, units, bytes);
}

bool text_to_duration(const char *text, uint64_t *nanoseconds)
{
	static const struct unit units[] = {
		{ " ns ", 1 },
		{ " us µs ", 1000 },
		{ " ms ", 1000000 },
		{ "  s sec ", 1000000000 },
		{ " m min ", 60 * 1000000000ULL },
		{ " h ", 3600 * 1000000000ULL },
		{ " d ", 86400 * 1000000000ULL },
		{ NULL, 0 },
	};

	return read_quantity(text, units, nanoseconds);
}

static size_t edit_distance(const char *from, const char *to, size_t to_length)
{
	size_t row[LONGEST_SUGGESTION + 1];

	for (size_t j = 0; j <= to_length; j++)
		row[j] = j;
	for (; *from; from++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= to_length; j++) {
			size_t replaced = diagonal + (tolower((unsigned char)*from) !=
						      tolower((unsigned char)to[j - 1]));

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[to_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t typed = strlen(suggestion->typed), length = strlen(candidate);
	size_t tolerance = 1 + typed / 3, distance;

	if (length > LONGEST_SUGGESTION || MAX(typed, length) - MIN(typed, length) > tolerance)
		return;
	distance = edit_distance(suggestion->typed, candidate, length);
	if (distance <= tolerance && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}
