/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/command.h"

#include <stdarg.h>
#include <string.h>

#include "common/util/text.h"
#include "decoder/output/listing/disassembler.h"

void say(const char *format, ...)
{
	cleanup_free char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = text_vformat(format, arguments);
	va_end(arguments);
	fputs("cstrace: ", stderr);
	for (const unsigned char *at = (const unsigned char *)(text ?: format); *at; at++) {
		/* U+0080 to U+009F are control characters too. */
		if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
			fprintf(stderr, "\\u%04x", *++at);
		else if (*at < ' ' || *at == 0x7f)
			fprintf(stderr, "\\x%02x", *at);
		else
			fputc(*at, stderr);
	}
	fputc('\n', stderr);
}

int say_error(const struct cst_error *error)
{
	say("%s", cst_error_message(error));
	if (cst_error_hint(error))
		say("hint: %s", cst_error_hint(error));
	return STATUS_FAILURE;
}

void say_if_no_disassembler(void)
{
	cleanup_error struct cst_error *error = NULL;

	if (disassembler_check(&error) == 0)
		return;
	say("warning: instructions are shown as numbers, because %s", cst_error_message(error));
	say("hint: %s", cst_error_hint(error));
}

uint64_t option_number(const struct argp_state *state, const char *option, const char *text)
{
	uint64_t value = 0;

	if (!text_to_number(text, &value))
		argp_error(state, "%s takes a number such as 12 or 0x1f, not '%s'", option, text);
	return value;
}

uint64_t option_duration(const struct argp_state *state, const char *option, const char *text)
{
	uint64_t value = 0;

	if (!text_to_duration(text, &value))
		argp_error(state, "%s takes a time such as 2ms or 1.5s, not '%s'", option, text);
	return value;
}

int option_choice(const struct argp_state *state, const char *option, const char *text,
		  const char *const *choices)
{
	char list[512] = "";

	for (int i = 0; choices[i]; i++) {
		size_t length = strlen(list);

		if (strcasecmp(text, choices[i]) == 0)
			return i;
		snprintf(list + length, sizeof(list) - length, "%s%s", i ? ", " : "", choices[i]);
	}
	argp_error(state, "%s cannot be '%s'; choose from: %s", option, text, list);
	return 0;
}
