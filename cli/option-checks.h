/* SPDX-License-Identifier: Apache-2.0 */
/* Checks on options while they are parsed. One that fails ends the program with a message. */
#pragma once

#include <argp.h>
#include <stdbool.h>
#include <stdint.h>

uint64_t option_in_range(const struct argp_state *state, const char *option, const char *text,
			 unsigned int least, unsigned int most);
/* For an option whose second use would silently undo its first. */
void option_set_once(const struct argp_state *state, const char *option, const char **value,
		     const char *text);
/* The same, for one that must name a directory. */
void option_set_directory(const struct argp_state *state, const char *option, const char **value,
			  const char *text);
void option_need_memory(const struct argp_state *state, bool has_memory);
