/* SPDX-License-Identifier: Apache-2.0 */
#include "common/util/base64.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char *base64_encode(const char *text)
{
	size_t size = strlen(text);
	char *encoded = calloc((size + 2) / 3 * 4 + 1, 1), *out = encoded;

	for (size_t at = 0; encoded && at < size; at += 3) {
		uint32_t group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (at + i < size ? (uint8_t)text[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			*out++ = at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=';
	}
	return encoded;
}

bool base64_decode(char *text)
{
	uint32_t bits = 0, count = 0;
	char *out = text;

	for (; *text; text++) {
		const char *digit = strchr(digits, *text);

		if (strchr("= \r\n", *text))
			continue;
		if (!digit)
			return false;
		bits = bits << 6 | (digit - digits);
		count += 6;
		if (count < 8)
			continue;
		count -= 8;
		*out = (char)(bits >> count);
		if (!*out++)
			return false;
	}
	*out = '\0';
	return true;
}
