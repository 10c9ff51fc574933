/* SPDX-License-Identifier: Apache-2.0 */
#include <string.h>

#include "cli/command.h"
#include "common/util/text.h"

static const struct command {
	const char *name;
	command_function *run; /* NULL where ./configure left it out */
	const char *summary;
} commands[] = {
	{ "record", command_record, "Trace a command, a process or the whole machine" },
	{ "topology", command_topology, "Show sources, links, sinks and the paths between them" },
	{ "doctor", command_doctor, "Say whether this machine can trace, and what to change" },
#ifdef HAVE_SERVICE
	{ "ctl", command_ctl, "Control cstraced, the flight recorder" },
#else
	{ "ctl", NULL, NULL },
#endif
	{ "info", command_info, "Summarise a capture" },
	{ "decode", command_decode, "Print what ran, in order" },
	{ "report", command_report, "Print an exact profile" },
	{ "annotate", command_annotate,
	  "Show a function's source and instructions with their counts" },
	{ "export", command_export, "Write a timeline, profile, coverage file or snapshot" },
	{ "diff", command_diff, "Find where two runs or two calls first part" },
	{ "gdb", command_gdb, "Debug a capture in gdb, forwards and backwards" },
	{ "gdbserver", command_gdbserver, "Serve a capture to any gdb client, through a pipe" },
};

const char *argp_program_version = PACKAGE_STRING;

static void print_help(FILE *stream)
{
	fputs("Usage: cstrace COMMAND [OPTION...]\n"
	      "Capture and read Arm CoreSight instruction trace.\n\n",
	      stream);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (commands[i].run)
			fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].summary);
	fputs("\nExamples:\n"
	      "  cstrace record -- ./program    on the board; writes " DEFAULT_CAPTURE "\n"
	      "  cstrace report                 on any host\n"
	      "  cstrace decode perf.data\n\n"
	      "'cstrace COMMAND --help' lists a command's options.\n",
	      stream);
}

static int run_command(int argc, char **argv)
{
	struct suggestion suggestion = { .typed = argv[0] };
	char title[32];

	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		suggestion_offer(&suggestion, commands[i].name);
		if (strcmp(argv[0], commands[i].name) != 0)
			continue;
		if (!commands[i].run) {
			say("this build was configured without '%s'; use a full build", argv[0]);
			return STATUS_USAGE;
		}
		snprintf(title, sizeof(title), "cstrace %s", commands[i].name);
		argv[0] = title;
		return commands[i].run(argc, argv);
	}
	if (suggestion.best)
		say("'%s' is not a command; did you mean '%s'?", argv[0], suggestion.best);
	else
		say("'%s' is not a command; 'cstrace --help' lists them", argv[0]);
	return STATUS_USAGE;
}

static int run(int argc, char **argv)
{
	if (argc < 2) {
		print_help(stderr);
		return STATUS_USAGE;
	}
	if (strcmp(argv[1], "help") == 0 && argc > 2)
		return run_command(2, (char *[]){ argv[2], "--help", NULL });
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
	    strcmp(argv[1], "help") == 0)
		print_help(stdout);
	else if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0)
		puts(argp_program_version);
	else
		return run_command(argc - 1, argv + 1);
	return STATUS_OK;
}

static int exit_status;

/* Not in main(), since argp exits by itself after --help. */
static void check_output(void)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return;
	say("cannot write to standard output: %s", strerror(errno));
	_exit(exit_status ?: STATUS_FAILURE);
}

int main(int argc, char **argv)
{
	argp_err_exit_status = STATUS_USAGE;
	setvbuf(stderr, NULL, _IOLBF, 0);
	atexit(check_output);
	exit_status = run(argc, argv);
	return exit_status;
}
