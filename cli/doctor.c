/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/doctor.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>

#include "cli/command.h"
#include "common/util/directory.h"
#include "common/util/text.h"
#include "daemon/backend/undo.h"
#include "daemon/doctor/self-test.h"
#include "daemon/hw/cpu.h"
#include "daemon/hw/lock.h"
#include "decoder/output/escape.h"

#define INDENT "                     "

enum { OPTION_REPORT = 0x100 };

static void print_safely(struct doctor *doctor, const char *lead, const char *text)
{
	cleanup_free char *escaped = text_escape(text);

	printf("%s%s\n", lead, escaped ?: "");
	writer_format(&doctor->transcript, "%s%s\n", lead, escaped ?: "");
}

void doctor_report(struct doctor *doctor, enum severity finding, const char *next_step,
		   const char *format, ...)
{
	static const char *const labels[] = { "ok", "warn", "FAIL" };
	char lead[64], text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	snprintf(lead, sizeof(lead), "%-5s %-15s", labels[finding], doctor->topic);
	print_safely(doctor, lead, text);
	if (next_step)
		print_safely(doctor, INDENT "-> ", next_step);
	fflush(stdout);
	if (finding > doctor->worst) {
		doctor->worst = finding;
		free(doctor->next_step);
		doctor->next_step = next_step ? strdup(next_step) : NULL;
	}
}

void doctor_report_error(struct doctor *doctor, enum severity finding,
			 const struct cst_error *error)
{
	doctor_report(doctor, finding, cst_error_hint(error) ?: "see dmesg", "%s",
		      cst_error_message(error));
}

/* With @is_spare, the other back end has thread IDs, and `record` takes that one. */
static void report_success(struct doctor *doctor, const struct self_test *test, bool is_spare)
{
	cleanup_free char *cpus = cpu_list_format(&test->cpus);

	doctor_report(doctor, FINDING_OK, NULL,
		      "a known function was traced on CPU %s into %s and decoded%s", cpus ?: "",
		      test->sink, test->has_thread_ids ? ", with thread IDs" : "");
	if (!test->has_thread_ids)
		doctor_report(doctor, is_spare ? FINDING_OK : FINDING_WARNING,
			      is_spare ? NULL
				       : "run outside any container, on Linux 5.12 or later with "
					 "CONFIG_PID_IN_CONTEXTIDR=y",
			      "no thread IDs: %s", test->thread_id_problem ?: "the trace has none");
	if (test->timestamp_problem)
		doctor_report(doctor, FINDING_WARNING,
			      "for times, and the order of events between CPUs, have the firmware "
			      "start the timestamp generator",
			      "no timestamps: %s", test->timestamp_problem);
}

static int test_back_end(const struct doctor *doctor, enum backend backend, struct self_test *test,
			 struct cst_error **error)
{
	cleanup_free char *path = text_format("%s/%s", doctor->folder, backend_name(backend));

	return path ? self_test_run(backend, path, test, error) : error_no_memory(error);
}

/* One back end is enough to trace with, so the other's failure is only a warning. */
static void test_back_ends(struct doctor *doctor)
{
	static const enum backend backends[] = { BACKEND_PERF, BACKEND_SYSFS };
	static const char *const topics[] = { "trace (perf)", "trace (sysfs)" };
	struct cst_error *errors[COUNT_OF(backends)] = { 0 };
	struct self_test tests[COUNT_OF(backends)] = { 0 };
	bool can_trace = false;

	for (size_t i = 0; i < COUNT_OF(backends); i++)
		can_trace |= test_back_end(doctor, backends[i], &tests[i], &errors[i]) == 0;
	for (size_t i = 0; i < COUNT_OF(backends); i++) {
		doctor->topic = topics[i];
		if (!errors[i])
			report_success(doctor, &tests[i], tests[!i].has_thread_ids);
		else if (can_trace && cst_error_code(errors[i]) == CST_ERROR_UNSUPPORTED)
			doctor_report(doctor, FINDING_OK, NULL, "not used: %s",
				      cst_error_message(errors[i]));
		else
			doctor_report_error(doctor, can_trace ? FINDING_WARNING : FINDING_FAILURE,
					    errors[i]);
		error_clear(&errors[i]);
	}
}

static void give_verdict(struct doctor *doctor)
{
	static const char *const verdicts[] = {
		[FINDING_OK] = "This machine can trace.",
		[FINDING_WARNING] = "This machine can trace, with the warnings above.",
		[FINDING_FAILURE] = "This machine cannot trace.",
	};

	print_safely(doctor, "\n", verdicts[doctor->worst]);
	print_safely(doctor, "Next: ", doctor->next_step ?: "cstrace record -- COMMAND");
}

static int read_hardware(struct doctor *doctor, struct topology *topology, struct cst_error **error)
{
	struct lock lock;

	if (lock_take(&lock, topology->root, false, &doctor->lock_error) == 0)
		doctor->has_recovered = undo_log_recover(&lock, topology, &doctor->lock_error) > 0;
	lock_release(&lock);
	return hardware_state_read(&doctor->hardware, topology, error);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	if (key != OPTION_REPORT)
		return ARGP_ERR_UNKNOWN;
	if (strcmp(value, "-") == 0)
		argp_error(state, "--report takes the name of a file, such as report.tar.gz");
	*(const char **)state->input = value;
	return 0;
}

static const struct argp_option options[] = {
	{ "report", OPTION_REPORT, "FILE", 0,
	  "Also save the findings, the hardware's description and a test capture, as a .tar.gz",
	  0 },
	{ 0 },
};

static const struct argp parser = {
	.options = options,
	.parser = parse_option,
	.doc = "Say whether this machine can trace, and what to change if it cannot.\v"
	       "It checks the drivers, permissions, firmware, paths, idle states and leftover "
	       "settings, then traces a known function on each CPU and decodes it. The exit status "
	       "is 0 if the machine can trace, and 1 if not.\n\n"
	       "Examples:\n  sudo cstrace doctor\n  sudo cstrace doctor --report report.tar.gz",
};

static int make_folder(struct doctor *doctor, struct cst_error **error)
{
	doctor->folder = text_format("%s/cstrace-doctor-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (doctor->folder && mkdtemp(doctor->folder))
		return 0;
	error_from_errno(error, errno, "cannot make a temporary folder");
	free(TAKE(doctor->folder));
	return error_hint(error, "set TMPDIR to a writable folder");
}

static int diagnose(struct doctor *doctor, const char *report)
{
	cleanup_error struct cst_error *error = NULL, *folder_error = NULL, *report_error = NULL;
	CLEANUP(topology_free) struct topology *topology = topology_read("/", &error);

	if (topology && read_hardware(doctor, topology, &error) == 0)
		doctor_examine(doctor);
	else
		doctor_report_error(doctor, FINDING_FAILURE, error);
	doctor->topic = "trace";
	if (make_folder(doctor, &folder_error) < 0)
		doctor_report_error(doctor, FINDING_FAILURE, folder_error);
	if (doctor->worst < FINDING_FAILURE)
		test_back_ends(doctor);
	give_verdict(doctor);
	fflush(stdout);
	if (report && doctor->folder && doctor_save_report(doctor, report, &report_error) < 0) {
		say_error(report_error);
		return STATUS_FAILURE;
	}
	if (report && doctor->folder)
		say("wrote %s", report);
	return doctor->worst < FINDING_FAILURE ? STATUS_OK : STATUS_FAILURE;
}

int command_doctor(int argc, char **argv)
{
	cleanup_error struct cst_error *error = NULL;
	struct doctor doctor = { .topic = "drivers" };
	const char *report = NULL;
	sigset_t every, before;
	int status;

	argp_parse(&parser, argc, argv, 0, NULL, (void *)&report);
	if (writer_init_memory(&doctor.transcript, &error) < 0) {
		say_error(error);
		return STATUS_FAILURE;
	}
	/* A signal waits until the hardware is restored and the folder is gone. */
	sigfillset(&every);
	sigprocmask(SIG_BLOCK, &every, &before);
	status = diagnose(&doctor, report);
	if (doctor.folder)
		directory_remove_tree(AT_FDCWD, doctor.folder);
	sigprocmask(SIG_SETMASK, &before, NULL);
	hardware_state_free(&doctor.hardware);
	writer_release(&doctor.transcript);
	error_clear(&doctor.lock_error);
	free(doctor.next_step);
	free(doctor.folder);
	return status;
}
