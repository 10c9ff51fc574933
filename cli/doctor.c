/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/doctor.h"

#include <stdarg.h>

#include "cli/command.h"
#include "daemon/backend/undo.h"
#include "daemon/hw/cpu.h"
#include "daemon/hw/lock.h"
#include "decoder/output/escape.h"

#define INDENT "                     "

static void print_safely(const char *lead, const char *text)
{
	cleanup_free char *escaped = text_escape(text);

	printf("%s%s\n", lead, escaped ?: "");
}

void doctor_report(struct doctor *doctor, enum severity finding, const char *next_step,
		   const char *format, ...)
{
	static const char *const labels[] = { "ok", "warn", "FAIL" };
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	printf("%-5s %-15s", labels[finding], doctor->topic);
	print_safely("", text);
	if (next_step)
		print_safely(INDENT "-> ", next_step);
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

static void report_success(struct doctor *doctor, const struct self_test *test)
{
	cleanup_free char *cpus = cpu_list_format(&test->cpus);

	doctor_report(doctor, FINDING_OK, NULL,
		      "a known function was traced on CPU %s into %s and decoded%s", cpus ?: "",
		      test->sink, test->has_thread_ids ? ", with thread IDs" : "");
	if (test->expects_thread_ids && !test->has_thread_ids)
		doctor_report(doctor, FINDING_WARNING,
			      "use a kernel with CONFIG_PID_IN_CONTEXTIDR=y",
			      "the trace lacks the right thread ID");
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
		can_trace |= doctor_self_test(backends[i], &tests[i], &errors[i]) == 0;
	for (size_t i = 0; i < COUNT_OF(backends); i++) {
		doctor->topic = topics[i];
		if (!errors[i])
			report_success(doctor, &tests[i]);
		else if (can_trace && cst_error_code(errors[i]) == CST_ERROR_UNSUPPORTED)
			doctor_report(doctor, FINDING_OK, NULL, "not used: %s",
				      cst_error_message(errors[i]));
		else
			doctor_report_error(doctor, can_trace ? FINDING_WARNING : FINDING_FAILURE,
					    errors[i]);
		error_clear(&errors[i]);
	}
}

static void give_verdict(const struct doctor *doctor)
{
	static const char *const verdicts[] = {
		[FINDING_OK] = "This machine can trace.",
		[FINDING_WARNING] = "This machine can trace, with the warnings above.",
		[FINDING_FAILURE] = "This machine cannot trace.",
	};

	printf("\n%s\n", verdicts[doctor->worst]);
	print_safely("Next: ", doctor->next_step ?: "cstrace record -- COMMAND");
}

static int read_hardware(struct doctor *doctor, struct topology *topology, struct cst_error **error)
{
	struct lock lock;

	if (lock_take(&lock, topology->root, false, &doctor->lock_error) == 0)
		doctor->has_recovered = undo_log_recover(&lock, topology, &doctor->lock_error) > 0;
	lock_release(&lock);
	return hardware_state_read(&doctor->hardware, topology, error);
}

static const struct argp parser = {
	.doc = "Say whether this machine can trace, and what to change if it cannot.\v"
	       "It checks the drivers, permissions, firmware, paths, thread IDs, idle states and "
	       "leftover settings, then traces a known function on each CPU and decodes it. The "
	       "exit status is 0 if the machine can trace, and 1 if not.\n\n"
	       "Examples:\n  sudo cstrace doctor",
};

int command_doctor(int argc, char **argv)
{
	cleanup_error struct cst_error *error = NULL;
	CLEANUP(topology_free) struct topology *topology = NULL;
	struct doctor doctor = { .topic = "drivers" };

	argp_parse(&parser, argc, argv, 0, NULL, NULL);
	topology = topology_read("/", &error);
	if (topology && read_hardware(&doctor, topology, &error) == 0)
		doctor_examine(&doctor);
	else
		doctor_report_error(&doctor, FINDING_FAILURE, error);
	if (doctor.worst < FINDING_FAILURE)
		test_back_ends(&doctor);
	give_verdict(&doctor);
	hardware_state_free(&doctor.hardware);
	error_clear(&doctor.lock_error);
	free(doctor.next_step);
	return doctor.worst < FINDING_FAILURE ? STATUS_OK : STATUS_FAILURE;
}
