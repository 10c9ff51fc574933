/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/option-checks.h"

#include <sys/stat.h>

#include "cli/command.h"

uint64_t option_in_range(const struct argp_state *state, const char *option, const char *text,
			 unsigned int least, unsigned int most)
{
	uint64_t number = option_number(state, option, text);

	if (number < least || number > most)
		argp_error(state, "%s goes from %u to %u, not to %s", option, least, most, text);
	return number;
}

void option_set_once(const struct argp_state *state, const char *option, const char **value,
		     const char *text)
{
	if (*value)
		argp_error(state, "%s can be given only once", option);
	*value = text;
}

void option_set_directory(const struct argp_state *state, const char *option, const char **value,
			  const char *text)
{
	struct stat status;

	if (stat(text, &status) < 0 || !S_ISDIR(status.st_mode))
		argp_error(state, "%s: '%s' is not a directory", option, text);
	option_set_once(state, option, value, text);
}

void option_need_memory(const struct argp_state *state, bool has_memory)
{
	if (!has_memory)
		argp_failure(state, STATUS_FAILURE, 0, "out of memory");
}
