/* SPDX-License-Identifier: Apache-2.0 */
/* What the commands share: their entry points, exit statuses and messages. */
#pragma once

#include <argp.h>
#include <stdint.h>

#include "common/util/error.h"

enum exit_status {
	STATUS_OK = 0,
	STATUS_FAILURE = 1,
	STATUS_USAGE = 2,
	STATUS_NOTHING_DECODED = 3,
	STATUS_RECORD_FAILURE = 125,
};

#define DEFAULT_CAPTURE "cstrace.out"

/* argv[0] is "cstrace NAME". Each returns the exit status. */
typedef int command_function(int argc, char **argv);
command_function command_record, command_topology, command_doctor, command_ctl, command_info,
	command_decode, command_report, command_annotate, command_export, command_diff, command_gdb,
	command_gdbserver;

/* One line on standard error, after "cstrace: ", with control characters made visible. */
PRINTF_LIKE(1, 2) void say(const char *format, ...);
/* Prints the message and the hint. Returns STATUS_FAILURE. */
int say_error(const struct cst_error *error);
/* For a command that prints instructions: warns if they will have no names. */
void say_if_no_disassembler(void);

/* Option values; a bad one is a usage error that names @option. */
uint64_t option_number(const struct argp_state *state, const char *option, const char *text);
uint64_t option_duration(const struct argp_state *state, const char *option, const char *text);
/* The index of @text in @choices, which ends with NULL. */
int option_choice(const struct argp_state *state, const char *option, const char *text,
		  const char *const *choices);
