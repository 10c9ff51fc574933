/* SPDX-License-Identifier: Apache-2.0 */
/* `cstrace gdbserver`, and `cstrace gdb`, which starts gdb with the same arguments for the server.
 */
#include <signal.h>

#include "cli/functions.h"
#include "cli/gdb/server.h"
#include "cli/option-checks.h"

enum { OPTION_CORE = 0x100, OPTION_GDB, OPTION_EXTENSION };

/* They reach gdb through its environment, where no text needs quoting for gdb or the user's shell.
 */
#define EXTENSION_VARIABLE "CSTRACE_GDB_EXTENSION"
#define SERVER_VARIABLE "CSTRACE_GDB_SERVER"

struct gdb_options {
	struct reading_options reading;
	const char *core, *gdb;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct gdb_options *options = state->input;

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &options->reading;
		options->reading.needs_no_decoder = true;
	} else if (key == OPTION_CORE) {
		option_set_once(state, "--core", &options->core, text);
	} else if (key == OPTION_GDB) {
		option_set_once(state, "--gdb", &options->gdb, text);
	} else if (key == OPTION_EXTENSION) {
		fputs(gdb_extension, stdout);
		exit(STATUS_OK);
	} else if (key == ARGP_KEY_ARG && strcmp(text, "-") == 0) {
		argp_error(state, "standard input is gdb's; save the capture to a file first");
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

#define CORE_OPTION                                                                                \
	"core", OPTION_CORE, "FILE", 0,                                                            \
		"Take registers and variables at the crash from a core file", 0

static const struct argp_child children[] = { { .argp = &reading_argp }, { 0 } };

static const struct argp gdb_argp = {
	.options = (const struct argp_option[]){ { CORE_OPTION },
						 { "gdb", OPTION_GDB, "PROGRAM", 0,
						   "Run this gdb, in place of gdb-multiarch or gdb",
						   0 },
						 { 0 } },
	.parser = parse_option,
	.args_doc = "[CAPTURE] [-- GDB-ARGUMENT...]",
	.doc = "Open a capture in gdb, at its crash or else its end, to step and run through it in "
	       "either direction. With --function and --call, start at that call.\v"
	       "Examples:\n"
	       "  cstrace gdb\n"
	       "  cstrace gdb --core core cstrace.out\n"
	       "  cstrace gdb -- -batch -ex 'break free' -ex reverse-continue -ex bt",
	.children = children,
};

static const struct argp server_argp = {
	.options =
		(const struct argp_option[]){
			{ CORE_OPTION },
			{ "extension", OPTION_EXTENSION, NULL, 0,
			  "Print the Python file that gives gdb the traced "
			  "stacks, and exit",
			  0 },
			{ "gdb", OPTION_GDB, "PROGRAM", OPTION_HIDDEN, NULL, 0 },
			{ 0 } },
	.parser = parse_option,
	.args_doc = "[CAPTURE]",
	.doc = "Serve a capture in gdb's remote protocol, on standard input and output. "
	       "'cstrace gdb' starts this by itself.\v"
	       "Examples:\n"
	       "  gdb-multiarch -ex 'target remote | cstrace gdbserver cstrace.out'\n"
	       "  cstrace gdbserver --extension >cstrace.py",
	.children = children,
};

static int start_server(struct gdb_server *server, const struct reading *reading,
			const struct gdb_options *options, struct cst_error **error)
{
	if (gdb_server_init(server, reading->capture, reading->index, options->reading.decoder.jobs,
			    options->core, error) < 0)
		return -1;
	return options->reading.calls[0] ? server_go_to_call(server, reading->functions,
							     options->reading.calls[0], NULL, error)
					 : 0;
}

static void keep_client_waiting(void *connection, UNUSED double share)
{
	connection_keep_alive(connection);
}

static int serve(const struct gdb_options *options, struct reading *reading,
		 struct cst_error **error)
{
	struct connection connection = { STDIN_FILENO, .out = fdopen(dup(STDOUT_FILENO), "w") };
	struct cst_index_options indexing = { sizeof(indexing), options->reading.decoder.jobs,
					      .show_progress = keep_client_waiting,
					      .context = &connection };
	struct gdb_server server = { 0 };
	int result = -1;

	if (!connection.out)
		return error_from_errno(error, errno, "cannot write to standard output");
	signal(SIGPIPE, SIG_IGN);
	if (reading_open(reading, &options->reading, options->reading.paths.items[0], NULL,
			 error) == 0 &&
	    (reading->index = reading->index ?: cst_index_open(reading->capture, &indexing, error)))
		result = start_server(&server, reading, options, error)
				 ?: gdb_server_run(&server, &connection, error);
	gdb_server_release(&server);
	connection_release(&connection);
	fclose(connection.out);
	return result;
}

int command_gdbserver(int argc, char **argv)
{
	cleanup_error struct cst_error *error = NULL;
	struct gdb_options options = { 0 };
	struct reading reading = { 0 };

	if (argp_parse(&server_argp, argc, argv, 0, NULL, &options) != 0)
		return STATUS_USAGE;
	if (isatty(STDIN_FILENO)) {
		error_set(&error, CST_ERROR_BAD_ARGUMENT,
			  "gdbserver talks to gdb, not to a terminal");
		error_add_hint(&error,
			       "run 'cstrace gdb', or in gdb 'target remote | cstrace gdbserver'");
	} else {
		serve(&options, &reading, &error);
	}
	reading_close(&reading);
	reading_options_release(&options.reading);
	return error ? reading_fail(error) : STATUS_OK;
}

static void write_shell_word(FILE *out, const char *word)
{
	fputs(" '", out);
	for (; *word; word++)
		fprintf(out, *word == '\'' ? "'\\''" : "%c", *word);
	fputc('\'', out);
}

/* It must be made before the options are parsed, which reorders them and cuts them up. */
static char *server_command(int argc, char **argv)
{
	cleanup_free char *self = realpath("/proc/self/exe", NULL);
	cleanup_free char *command = NULL;
	size_t size;
	FILE *out = open_memstream(&command, &size);

	if (!out)
		return NULL;
	fputs("exec", out);
	write_shell_word(out, self ?: "cstrace");
	fputs(" gdbserver", out);
	for (int i = 1; i < argc; i++)
		write_shell_word(out, argv[i]);
	return fclose(out) == 0 ? TAKE(command) : NULL;
}

/* Builds the index with a progress bar, and meets any error here, where it can set the status. */
static int rehearse(const struct gdb_options *options, struct cst_error **error)
{
	struct terminal_options quiet = { .no_pager = true };
	struct terminal terminal = { 0 };
	struct reading reading = { 0 };
	struct gdb_server server = { 0 };
	int result = terminal_open(&terminal, &quiet, error)
			     ?: reading_open(&reading, &options->reading,
					     options->reading.paths.items[0], &terminal, error)
			     ?: open_index(&reading, error)
			     ?: start_server(&server, &reading, options, error);

	gdb_server_release(&server);
	reading_close(&reading);
	terminal_close(&terminal, error);
	signal(SIGPIPE, SIG_DFL);
	return result;
}

/* Returns only on failure. */
static int become_gdb(const char *chosen, const char *server, int argc, char **argv,
		      struct cst_error **error)
{
	static const char *const names[] = { "gdb-multiarch", "aarch64-linux-gnu-gdb", "gdb" };
	static const char *const start[] = {
		"-q",
		"-iex",
		"python import os; exec(os.environ['" EXTENSION_VARIABLE "'])",
		"-ex",
		"python cstrace_session.connect('exec /bin/sh -c \"$" SERVER_VARIABLE "\"')",
	};
	cleanup_free const char **words = calloc(COUNT_OF(start) + argc + 2, sizeof(*words));

	if (!words || !server || setenv(EXTENSION_VARIABLE, gdb_extension, true) < 0 ||
	    setenv(SERVER_VARIABLE, server, true) < 0)
		return error_no_memory(error);
	memcpy(words + 1, start, sizeof(start));
	memcpy(words + 1 + COUNT_OF(start), argv, argc * sizeof(*argv));
	for (size_t i = 0; i < (chosen ? 1 : COUNT_OF(names)); i++) {
		words[0] = chosen ?: names[i];
		execvp(words[0], (char *const *)words);
	}
	error_from_errno(error, errno, "cannot run %s", chosen ?: "gdb-multiarch or gdb");
	return error_hint(error, "install gdb-multiarch, or name a gdb that knows Arm with --gdb");
}

int command_gdb(int argc, char **argv)
{
	cleanup_error struct cst_error *error = NULL;
	cleanup_free char *server = NULL;
	struct gdb_options options = { 0 };
	int own = 1, passed;

	while (own < argc && strcmp(argv[own], "--") != 0)
		own++;
	passed = MIN(own + 1, argc);
	server = server_command(own, argv);
	if (argp_parse(&gdb_argp, own, argv, 0, NULL, &options) != 0)
		return STATUS_USAGE;
	if (rehearse(&options, &error) == 0)
		become_gdb(options.gdb, server, argc - passed, argv + passed, &error);
	reading_options_release(&options.reading);
	return reading_fail(error);
}
