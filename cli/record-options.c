/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/record-options.h"

#include "cli/command.h"
#include "common/util/text.h"

enum { FIRST_REQUEST_KEY = 0x100, MAX_OPTIONS = 64 };

static const char help[] =
	"Trace a command, a process, a control group or the whole machine, and write a capture.\v"
	"Examples:\n"
	"  cstrace record -- ./program input\n"
	"  cstrace record --filter 'filter parse' -o parse.out -- ./program\n"
	"  cstrace record --user --kernel -- ls\n"
	"  cstrace record --pid 1234 --window 2ms --every 1s --duration 60s\n"
	"  cstrace record --unit nginx --duration 1s\n"
	"  cstrace record --all --ring\n"
	"  cstrace record --trigger 'handle>5ms' -- ./server\n\n"
	"SIGUSR2 saves a ring, and so does a traced program's call of cst_trigger().\n"
	"The exit status is the command's, or 125 if recording failed or traced nothing.";

static void refuse(const struct argp_state *state, const struct cst_error *error)
{
	say_error(error);
	argp_state_help(state, stderr, ARGP_HELP_STD_ERR);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct record_options *options = state->input;
	cleanup_error struct cst_error *error = NULL;

	if (key == 'o') {
		options->output = argument;
	} else if (key == ARGP_KEY_ARG) {
		options->command = &state->argv[state->next - 1];
		state->next = state->argc;
	} else if (key == ARGP_KEY_END) {
		if (options->request.scope == SCOPE_COMMAND && !options->command)
			argp_error(state,
				   "give a command to trace, or --pid, --cgroup, --unit or --all");
		request_check(&options->request, &error);
	} else if (key >= FIRST_REQUEST_KEY && key < FIRST_REQUEST_KEY + MAX_OPTIONS) {
		request_set(&options->request, request_options[key - FIRST_REQUEST_KEY].name,
			    argument, &error);
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	if (error)
		refuse(state, error);
	return 0;
}

void record_options_parse(struct record_options *options, int argc, char **argv)
{
	struct argp_option table[MAX_OPTIONS + 2] = {
		{ "output", 'o', "DIR", 0,
		  "Where to write the capture (default: " DEFAULT_CAPTURE ")", 0 },
	};
	const struct argp parser = {
		.options = table,
		.parser = parse_option,
		.args_doc =
			"-- COMMAND [ARGUMENT...]\n--pid PID\n--cgroup PATH\n--unit NAME\n--all",
		.doc = help,
	};

	for (int i = 0; request_options[i].name && i < MAX_OPTIONS; i++)
		table[i + 1] = (struct argp_option){ .name = request_options[i].name,
						     .key = FIRST_REQUEST_KEY + i,
						     .arg = request_options[i].argument,
						     .doc = request_options[i].help };
	options->output = DEFAULT_CAPTURE;
	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, options);
}

struct capture_access record_access(void)
{
	struct capture_access access = { .file_mode = 0600, .group = (gid_t)-1 };
	uint64_t user, group;

	if (geteuid() == 0 && text_to_number(getenv("SUDO_UID") ?: "", &user) &&
	    text_to_number(getenv("SUDO_GID") ?: "", &group)) {
		access.has_owner = true;
		access.owner = user;
		access.group = group;
	}
	return access;
}
