/* SPDX-License-Identifier: Apache-2.0 */
/* cstraced: options, signals, and what systemd is told. */
#include <argp.h>
#include <signal.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <systemd/sd-daemon.h>

#include "daemon/backend/undo.h"
#include "daemon/hw/lock.h"
#include "daemon/service/bus.h"
#include "daemon/service/log.h"

/* At boot, udev may still be loading the drivers. */
#define DRIVER_PATIENCE (3 * SECOND)
#define DRIVER_POLL (250 * MILLISECOND)

enum { STATUS_USAGE = 2 };
enum { KEY_CHECK = 0x100, KEY_RESTORE };

struct options {
	const char *config;
	int action; /* a key, or 0 to serve */
};

const char *argp_program_version = "cstraced " PACKAGE_VERSION;

static const struct argp_option option_table[] = {
	{ "config", 'c', "FILE", 0, "Read this file instead of " CONFIG_FILE, 0 },
	{ "check", KEY_CHECK, NULL, 0, "Check FILE, or the configuration, and exit", 0 },
	{ "restore", KEY_RESTORE, NULL, 0,
	  "Put the hardware back as a killed cstraced found it, and exit", 0 },
	{ 0 },
};

static const char help[] =
	"The flight recorder of cstrace: traces into a ring all the time, and saves it "
	"under " ARCHIVE_PATH " when something goes wrong.\v"
	"SIGUSR1 or SIGUSR2 saves the ring, and SIGHUP reads the configuration again. "
	"The exit status is 69 if the hardware cannot run the profile, 78 for a bad configuration, "
	"and 1 for any other "
	"failure or when --check finds a fault.\n\n"
	"Examples:\n"
	"  systemctl enable --now cstraced\n"
	"  cstraced --check new.yaml\n"
	"  cstrace ctl snapshot";

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct options *options = state->input;

	if (key == KEY_CHECK || key == KEY_RESTORE)
		options->action = key;
	else if (key == 'c' ||
		 (key == ARGP_KEY_ARG && options->action == KEY_CHECK && !state->arg_num))
		options->config = value;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static int fail(int status, const struct cst_error *error)
{
	cleanup_free char *text = error_to_text(error);

	log_event(LOG_ERR, "failed", "%s", text ?: cst_error_message(error));
	sd_notifyf(false, "STATUS=failed: %.*s", (int)strcspn(cst_error_message(error), "\n"),
		   cst_error_message(error));
	return status;
}

static int check(const char *path)
{
	cleanup_error struct cst_error *error = NULL;
	CLEANUP(config_free) struct config *config = config_read(path, &error);

	if (!config)
		return fail(EXIT_FAILURE, error);
	printf("%s is valid; the profile that runs is %s\n", path, config->profile->name.text);
	return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Whoever holds the lock has already done this, and without CoreSight there is nothing to do. */
static int restore(void)
{
	CLEANUP(topology_free) struct topology *topology = topology_read("/", NULL);
	cleanup_error struct cst_error *error = NULL;
	struct lock lock;
	int result;

	if (!topology || lock_take(&lock, topology->root, true, NULL) < 0)
		return EXIT_SUCCESS;
	result = undo_log_recover(&lock, topology, &error);
	lock_release(&lock);
	if (result > 0)
		log_event(LOG_NOTICE, "restored", "restored the hardware after a kill");
	return result < 0 ? fail(EXIT_FAILURE, error) : EXIT_SUCCESS;
}

static int on_signal(UNUSED sd_event_source *source, const struct signalfd_siginfo *signal,
		     void *context)
{
	const struct trigger trigger = trigger_of_signal(signal->ssi_signo);
	struct recorder *recorder = context;

	if (signal->ssi_signo == SIGHUP) {
		sd_notify(false, "RELOADING=1");
		recorder_reload(recorder, NULL);
		sd_notify(false, "READY=1");
	} else if (signal->ssi_signo == SIGTERM || signal->ssi_signo == SIGINT) {
		recorder_fire_stop(recorder);
		sd_event_exit(recorder->loop, 0);
	} else if (recorder->session && recorder->config->profile->triggers.signal) {
		recorder_fire(recorder, &trigger);
	} else {
		log_event(LOG_NOTICE, "ignored", "ignored %s: %s", trigger.text,
			  recorder->session ? "the signal trigger is off" : "not recording");
	}
	return 0;
}

static const int caught_signals[] = { SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2 };

/* From the start, so that none can end the service while it holds the hardware. */
static void block_signals(void)
{
	sigset_t blocked;

	sigemptyset(&blocked);
	for (size_t i = 0; i < COUNT_OF(caught_signals); i++)
		sigaddset(&blocked, caught_signals[i]);
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
}

static int catch_signals(struct recorder *recorder, struct cst_error **error)
{
	for (size_t i = 0; i < COUNT_OF(caught_signals); i++)
		if (loop_check(sd_event_add_signal(recorder->loop, NULL, caught_signals[i],
						   on_signal, recorder),
			       error) < 0)
			return -1;
	return 0;
}

static bool may_pass(const struct recorder *recorder, const struct cst_error *error)
{
	if (recorder->config->profile->request.scope == SCOPE_CGROUP &&
	    cst_error_errno(error) == ESRCH)
		return true;
	return cst_error_code(error) == CST_ERROR_BUSY || cst_error_errno(error) == EBUSY ||
	       cst_error_errno(error) == ENOSPC || cst_error_errno(error) == EDQUOT;
}

/* Busy hardware, a full disk and a unit are waited for. Nothing else is likely to mend itself. */
static int start(struct recorder *recorder, struct cst_error **error)
{
	uint64_t deadline = now_ns() + DRIVER_PATIENCE;

	while (recorder_start(recorder, error) < 0) {
		if (may_pass(recorder, *error)) {
			recorder_wait(recorder, *error);
			error_clear(error);
			break;
		}
		if (now_ns() >= deadline)
			return -1;
		error_clear(error);
		usleep(DRIVER_POLL / MICROSECOND);
	}
	recorder_prune(recorder);
	return 0;
}

/* It runs before the loop's exit handlers, one of which closes the bus. */
static int on_exit_loop(UNUSED sd_event_source *source, void *context)
{
	sd_notify(false, "STOPPING=1");
	recorder_stop(context, "the service has ended", NULL);
	return 0;
}

static int run_loop(struct recorder *recorder, struct cst_error **error)
{
	__attribute__((cleanup(sd_event_source_unrefp))) sd_event_source *ending = NULL;

	if (catch_signals(recorder, error) < 0 ||
	    loop_check(sd_event_add_exit(recorder->loop, &ending, on_exit_loop, recorder), error) <
		    0 ||
	    loop_check(sd_event_source_set_priority(ending, SD_EVENT_PRIORITY_IMPORTANT), error) <
		    0 ||
	    loop_check(sd_event_set_watchdog(recorder->loop, true), error) < 0)
		return -1;
	sd_notify(false, "READY=1");
	return recorder_run(recorder, error);
}

static int run(struct recorder *recorder)
{
	cleanup_error struct cst_error *error = NULL;
	CLEANUP(bus_free) struct bus *bus = bus_new(recorder, &error);

	if (!bus)
		return fail(EXIT_FAILURE, error);
	if (start(recorder, &error) < 0)
		return fail(EX_UNAVAILABLE, error);
	return run_loop(recorder, &error) < 0 ? fail(EXIT_FAILURE, error) : EXIT_SUCCESS;
}

static int serve(const char *config_path)
{
	__attribute__((cleanup(sd_event_unrefp))) sd_event *loop = NULL;
	cleanup_error struct cst_error *error = NULL;
	CLEANUP(recorder_free) struct recorder *recorder = NULL;
	CLEANUP(config_free) struct config *config = config_read(config_path, &error);

	if (!config)
		return fail(EX_CONFIG, error);
	if (loop_check(sd_event_new(&loop), &error) < 0)
		return fail(EXIT_FAILURE, error);
	recorder = recorder_new(loop, TAKE(config), config_path,
				getenv("STATE_DIRECTORY") ?: ARCHIVE_PATH, &error);
	return recorder ? run(recorder) : fail(EXIT_FAILURE, error);
}

int main(int argc, char **argv)
{
	static const struct argp parser = { .options = option_table,
					    .parser = parse_option,
					    .args_doc = "\n--check [FILE]",
					    .doc = help };
	struct options options = { .config = CONFIG_FILE };

	argp_err_exit_status = STATUS_USAGE;
	argp_parse(&parser, argc, argv, 0, NULL, &options);
	if (options.action == KEY_CHECK)
		return check(options.config);
	block_signals();
	return options.action == KEY_RESTORE ? restore() : serve(options.config);
}
