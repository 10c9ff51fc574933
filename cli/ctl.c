/* SPDX-License-Identifier: Apache-2.0 */
/* cstrace ctl: the client of cstraced's D-Bus interface. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <systemd/sd-bus.h>
#include <time.h>

#include "cli/command.h"
#include "daemon/service/bus-names.h"

/* A large ring on a slow card takes far longer than the bus's usual 25 seconds. */
#define CALL_MICROSECONDS (600 * 1000000ULL)

/* Prints an answer. Returns a negative errno. */
typedef int answer_printer(sd_bus_message *answer);

static int print_path(sd_bus_message *answer)
{
	const char *path;
	int result = sd_bus_message_read(answer, "s", &path);

	return result < 0 ? result : puts(path);
}

static int print_captures(sd_bus_message *answer)
{
	int result = sd_bus_message_enter_container(answer, 'a', BUS_CAPTURE_TYPE);
	const char *path, *trigger, *cause;
	uint64_t bytes;
	int64_t seconds;

	while (result > 0 &&
	       (result = sd_bus_message_read(answer, BUS_CAPTURE_TYPE, &path, &seconds, &trigger,
					     &bytes, &cause)) > 0) {
		char time[32] = "";
		struct tm parts;

		if (localtime_r(&(time_t){ seconds }, &parts))
			strftime(time, sizeof(time), "%F %T", &parts);
		printf("%s\t%s\t%s\t%.1f MiB\t%s\n", path, time, trigger, bytes / 0x1p20, cause);
	}
	return result;
}

static int print_property(sd_bus_message *answer)
{
	const char *name, *type, *text;
	uint64_t count;
	int result = sd_bus_message_read(answer, "s", &name);

	if (result < 0 || (result = sd_bus_message_peek_type(answer, NULL, &type)) < 0)
		return result;
	printf("%c%-11s", tolower(name[0]), name + 1);
	if (strcmp(type, "t") == 0) {
		result = sd_bus_message_read(answer, "v", "t", &count);
		return result < 0 ? result : printf("%" PRIu64 "\n", count);
	}
	result = sd_bus_message_read(answer, "v", "s", &text);
	return result < 0 ? result : puts(text);
}

static int print_status(sd_bus_message *answer)
{
	int result = sd_bus_message_enter_container(answer, 'a', "{sv}");

	while (result >= 0 && (result = sd_bus_message_enter_container(answer, 'e', "sv")) > 0)
		if ((result = print_property(answer)) >= 0)
			result = sd_bus_message_exit_container(answer);
	return result;
}

static const char *const action_names[] = { "status", "start",	"stop", "snapshot",
					    "list",   "reload", NULL };

/* In the same order. */
static const struct action {
	const char *interface, *method, *argument;
	answer_printer *print;
} actions[] = {
	{ "org.freedesktop.DBus.Properties", "GetAll", BUS_INTERFACE, print_status },
	{ BUS_INTERFACE, "Start", NULL, NULL },
	{ BUS_INTERFACE, "Stop", NULL, NULL },
	{ BUS_INTERFACE, "Snapshot", NULL, print_path },
	{ BUS_INTERFACE, "List", NULL, print_captures },
	{ BUS_INTERFACE, "Reload", NULL, NULL },
};

static const char help[] =
	"Control cstraced, the flight recorder. Only root and the group cstrace may.\v"
	"Actions:\n"
	"  status    whether it is recording, what, and how many triggers it has had\n"
	"  start     take the trace hardware and record\n"
	"  stop      free the hardware, for `cstrace record` or perf\n"
	"  snapshot  save the ring, and print the capture's path once it is whole\n"
	"  list      path, time, trigger, size and cause of each capture, oldest first\n"
	"  reload    read the configuration again\n\n"
	"Examples:\n"
	"  cstrace report \"$(cstrace ctl snapshot)\"\n"
	"  cstrace ctl stop && cstrace record -- ./program; cstrace ctl start";

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	const struct action **action = state->input;

	if (key == ARGP_KEY_NO_ARGS)
		argp_error(state, "say what to do: status, start, stop, snapshot, list or reload");
	if (key != ARGP_KEY_ARG || state->arg_num)
		return ARGP_ERR_UNKNOWN;
	*action = &actions[option_choice(state, "the action", value, action_names)];
	return 0;
}

static void explain(const sd_bus_error *failure, int errnum)
{
	if (sd_bus_error_has_name(failure, SD_BUS_ERROR_SERVICE_UNKNOWN) ||
	    sd_bus_error_has_name(failure, SD_BUS_ERROR_NAME_HAS_NO_OWNER)) {
		say("cstraced is not running");
		say("hint: `systemctl start cstraced`; `journalctl -u cstraced` says why it ended");
	} else if (sd_bus_error_has_name(failure, SD_BUS_ERROR_ACCESS_DENIED)) {
		say("permission denied: only root and the group cstrace may control cstraced");
		say("hint: use sudo, or `usermod -aG cstrace USER` and log in again");
	} else if (sd_bus_error_has_name(failure, SD_BUS_ERROR_NO_REPLY)) {
		say("cstraced ended before it answered");
		say("hint: see `journalctl -u cstraced`");
	} else {
		say("%s", failure->message ?: strerror(errnum));
	}
}

static int call(sd_bus *bus, const struct action *action)
{
	__attribute__((cleanup(sd_bus_error_free))) sd_bus_error failure = SD_BUS_ERROR_NULL;
	__attribute__((cleanup(sd_bus_message_unrefp))) sd_bus_message *answer = NULL;
	int result;

	sd_bus_set_method_call_timeout(bus, CALL_MICROSECONDS);
	result = sd_bus_call_method(bus, BUS_NAME, BUS_PATH, action->interface, action->method,
				    &failure, &answer, action->argument ? "s" : "",
				    action->argument);
	if (result >= 0 && action->print)
		result = action->print(answer);
	if (result < 0)
		explain(&failure, -result);
	return result < 0 ? STATUS_FAILURE : STATUS_OK;
}

int command_ctl(int argc, char **argv)
{
	static const struct argp parser = { .parser = parse_option,
					    .args_doc = "status|start|stop|snapshot|list|reload",
					    .doc = help };
	__attribute__((cleanup(sd_bus_flush_close_unrefp))) sd_bus *bus = NULL;
	const struct action *action = NULL;
	int result;

	argp_parse(&parser, argc, argv, 0, NULL, &action);
	result = sd_bus_open_system(&bus);
	if (result >= 0)
		return call(bus, action);
	say("cannot reach the system bus: %s", strerror(-result));
	say("hint: start dbus; without it, `killall -USR1 cstraced` still saves the ring");
	return STATUS_FAILURE;
}
