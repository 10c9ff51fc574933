/* SPDX-License-Identifier: Apache-2.0 */
/* cstrace record: traces a command, a process or the whole machine into a capture. */
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "cli/command.h"
#include "cli/record-job-control.h"
#include "cli/record-options.h"
#include "cli/record-triggers.h"

/* How long a command is traced after it has been passed a signal, so that its exit is seen. */
#define GRACE (2 * SECOND)

struct recording {
	struct record_options options;
	struct session *session;
	struct record_triggers triggers;
	uint64_t deadline; /* for a command that outlives its last trigger */
	sigset_t first_mask; /* which the command inherits */
	int signals;
	int signal; /* that ended the recording, or 0 */
	pid_t command;
	int status;
	bool has_status, ends_command;
};

/* Nothing may end the recorder before it has given the hardware back. */
static int catch_signals(struct recording *recording, struct cst_error **error)
{
	sigset_t caught;
	int fd;

	sigemptyset(&caught);
	for (const int *number = (const int[]){ SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2,
						SIGALRM, 0 };
	     *number; number++) {
		struct sigaction action;

		/* Under nohup, a hangup stays without effect. */
		if (*number != SIGHUP || sigaction(SIGHUP, NULL, &action) < 0 ||
		    action.sa_handler != SIG_IGN)
			sigaddset(&caught, *number);
	}
	fd = signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);
	if (fd < 0)
		return error_from_errno(error, errno, "cannot catch signals");
	sigaddset(&caught, SIGPIPE);
	sigaddset(&caught, SIGXFSZ);
	if (recording->options.command)
		job_control_add_signals(&caught);
	sigprocmask(SIG_BLOCK, &caught, &recording->first_mask);
	return fd;
}

/* These would end an ordinary program, and lose the trace with it. */
static void take_other_signal(struct recording *recording, int number)
{
	const struct trigger trigger = trigger_of_signal(number);

	if (number == SIGUSR2 && recording->options.request.ring)
		record_triggers_fire(&recording->triggers, &trigger);
	else
		say("ignored %s; SIGUSR2 saves a --ring, and SIGINT ends the recording",
		    trigger.text);
}

/* Returns the time at which to stop. A terminal has signalled the command itself. */
static uint64_t take_signal(struct recording *recording, uint64_t stop)
{
	struct signalfd_siginfo signal;

	if (read(recording->signals, &signal, sizeof(signal)) != sizeof(signal))
		return stop;
	if (signal.ssi_signo == SIGUSR1 || signal.ssi_signo == SIGUSR2 ||
	    signal.ssi_signo == SIGALRM) {
		take_other_signal(recording, signal.ssi_signo);
		return stop;
	}
	if (recording->command && signal.ssi_code == SI_KERNEL && signal.ssi_signo != SIGHUP)
		return stop;
	recording->signal = signal.ssi_signo;
	if (!recording->command || stop != NEVER)
		return 0;
	kill(recording->command, signal.ssi_signo);
	return now_ns() + GRACE;
}

static int dispatch(struct recording *recording, struct cst_error **error)
{
	int end = session_dispatch(recording->session, error);
	int stop =
		end == SESSION_RUNNING ? session_take_command_stop(recording->session, error) : 0;

	if (stop <= 0)
		return stop < 0 ? -1 : end;
	job_control_stop_with(recording->command, stop);
	return session_dispatch(recording->session, error);
}

static int watch(struct recording *recording, struct cst_error **error)
{
	struct pollfd sources[] = { { .fd = session_fd(recording->session), .events = POLLIN },
				    { .fd = recording->signals, .events = POLLIN } };
	uint64_t stop = NEVER;
	int end = SESSION_RUNNING, was_last = 0;

	while (end == SESSION_RUNNING && !was_last && now_ns() < stop) {
		uint64_t due = MIN(stop, record_triggers_due(&recording->triggers));
		struct timespec timeout = time_until(due);

		if (ppoll(sources, COUNT_OF(sources), due == NEVER ? NULL : &timeout, NULL) < 0 &&
		    errno != EINTR)
			return error_from_errno(error, errno, "cannot wait for the trace");
		if (sources[1].revents)
			stop = take_signal(recording, stop);
		end = dispatch(recording, error);
		if (end >= 0)
			was_last = record_triggers_work(&recording->triggers,
							end != SESSION_RUNNING || now_ns() >= stop,
							error);
	}
	/* Beside --pid, a command only sets how long to trace. */
	recording->ends_command =
		end == SESSION_TIME_UP ||
		(end == SESSION_EXITED && recording->options.request.scope == SCOPE_PID);
	if (recording->ends_command && recording->command &&
	    !session_command_status(recording->session, &recording->status))
		kill(recording->command, SIGTERM);
	return end < 0 || was_last < 0 ? -1 : session_freeze(recording->session, error);
}

static int trace(struct recording *recording, struct cst_error **error)
{
	if (session_start(recording->session, error) < 0)
		return -1;
	recording->command = session_command_pid(recording->session);
	if (recording->options.request.duration)
		recording->deadline = now_ns() + recording->options.request.duration;
	if (!recording->command && !recording->options.request.duration && isatty(STDERR_FILENO))
		say("recording; press Ctrl-C to stop");
	return watch(recording, error);
}

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

#define COLLISION "the perf driver drops it when threads switch on two CPUs at once; "

static void tell_losses(const struct recording *recording, const struct session_summary *summary)
{
	const struct request *request = &recording->options.request;
	const struct plan *plan = session_plan(recording->session);
	const char *remedy = "a larger --buffer-size helps";

	if (summary->has_outrun_disk)
		remedy = "the disk was too slow, so write to a faster one, or trace less";
	else if (summary->escapes)
		remedy = "only root can trace a set-user-ID program";
	else if (summary->has_lost_cpu)
		remedy =
			"a CPU ran untraced for a moment as it came back online, so keep it online";
	else if (plan->sinks.items[0].device->kind < DEVICE_ETR)
		remedy =
			"the sink is too small for the run; narrow it with --filter, or use an ETR";
	else if (summary->has_collided)
		remedy = plan->has_thread_ids && geteuid() == 0 ? COLLISION "use --backend=sysfs"
								: COLLISION "use one --cpu";
	else if (!request_pauses(request) && !request->ring)
		remedy = "nothing is paused for a drain without --pause";
	else if (!plan_buffer_can_grow(plan))
		remedy = "the kernel has no larger buffer to give, so trace less, with --cpu or "
			 "--filter";
	else if (!summary->was_pausing)
		remedy = "nothing is paused for a drain, so a larger --buffer-size helps";
	if (summary->end == SESSION_DISK_FULL)
		say("the disk is full, so the capture ends early; it keeps what was drained");
	else if (summary->end == SESSION_SIZE_LIMIT)
		say("the trace reached %s, so the capture ends early",
		    request->max_size ? "--max-size"
				      : "three quarters of the free disk space (see --max-size)");
	if (summary->losses > (summary->end >= SESSION_SIZE_LIMIT))
		say("trace was lost in %zu place%s, shown as gaps; %s", summary->losses,
		    plural(summary->losses), remedy);
	if (summary->lost_events)
		say("the kernel dropped %zu report%s of threads and mappings; some code may be "
		    "missing",
		    summary->lost_events, plural(summary->lost_events));
	if (summary->missing_images)
		say("the code of %zu file%s could not be stored; 'cstrace info' names them",
		    summary->missing_images, plural(summary->missing_images));
}

static void tell_silence(const struct session *session, const struct session_summary *summary)
{
	array_for_each(source, &session_plan(session)->sources) {
		cleanup_error struct cst_error *why = NULL;

		if (!CPU_ISSET(source->device->cpu, &summary->silent_cpus))
			continue;
		session_explain_silence(session, source->device->cpu, &why);
		say("%s", cst_error_message(why));
	}
}

static bool tell_crash(struct session *session, const char *path)
{
	const char *crash = manifest_property(session_manifest(session), "crash");

	if (crash)
		say("%s; 'cstrace decode --crash %s' shows the way there", crash, path);
	return crash;
}

/* The namespace rules out the tracing of whole CPUs, by which this loss is usually avoided. */
static int check_container(const struct plan *plan, const struct session_summary *summary,
			   struct cst_error **error)
{
	if (!plan->is_in_pid_namespace || !summary->has_collided)
		return 0;
	error_set(error, CST_ERROR_UNSUPPORTED,
		  "the capture is not whole, as threads that share a sink cannot be traced without "
		  "loss from inside a PID namespace");
	return error_hint(
		error,
		"record from outside the container, with --pid or --cgroup; or use one --cpu");
}

static int save(struct recording *recording, struct cst_error **error)
{
	struct session *session = recording->session;
	const struct device *sink = session_plan(session)->sinks.items[0].device;
	const struct record_triggers *triggers = &recording->triggers;
	const char *path = triggers->output.path;
	cleanup_free char *buffers = NULL;
	struct session_summary summary;

	if (triggers->copied && !triggers->has_incident && !session_has_crash(session))
		return 0;
	if ((triggers->has_incident
		     ? incident_collect(&triggers->incident, session, NULL, &summary, error)
		     : session_collect(session, NULL, &summary, error)) < 0)
		return -1;
	if (!tell_crash(session, path))
		record_triggers_tell(session, path);
	if (session_commit(session, error) < 0)
		return -1;
	if (!summary.has_trace) {
		say("the trace left through %s; decode the probe's file with 'cstrace decode "
		    "--trace FILE %s'",
		    sink->name, path);
		return 0;
	}
	tell_losses(recording, &summary);
	if (!summary.has_instructions)
		return session_explain_silence(session, -1, error);
	tell_silence(session, &summary);
	buffers = plan_describe_buffers(session_plan(session));
	if (summary.bytes < 1 << 20)
		say("wrote %.1f KiB of trace to %s, through %s", summary.bytes / 0x1p10, path,
		    buffers ?: sink->name);
	else
		say("wrote %.1f MiB of trace to %s, through %s", summary.bytes / 0x1p20, path,
		    buffers ?: sink->name);
	return check_container(session_plan(session), &summary, error);
}

/* The capture is kept even so, as it has the end of the ring. */
static int check_triggers(const struct recording *recording, struct cst_error **error)
{
	const struct record_triggers *triggers = &recording->triggers;

	if (triggers->has_incident || triggers->copied || !triggers->request->triggers.count)
		return 0;
	if (session_check_triggers(recording->session, error) < 0)
		return -1;
	say("no trigger fired, so the capture holds the end of the run");
	return 0;
}

static void end_command_on_time(struct recording *recording, uint64_t *stop)
{
	if (!recording->triggers.has_incident || recording->ends_command || !recording->deadline ||
	    now_ns() < recording->deadline)
		return;
	kill(recording->command, SIGTERM);
	recording->ends_command = true;
	*stop = MIN(*stop, now_ns() + GRACE);
}

/* A command can outlive its recording, as when the disk fills. It then runs on untraced. */
static void await_command(struct recording *recording)
{
	struct pollfd signals = { .fd = recording->signals, .events = POLLIN };
	uint64_t stop = recording->signal ? 0 : NEVER;

	if (recording->ends_command)
		stop = now_ns() + GRACE;
	while (recording->command && !recording->has_status) {
		pid_t pid = waitpid(recording->command, &recording->status, WNOHANG | WUNTRACED);

		recording->has_status = pid > 0 && !WIFSTOPPED(recording->status);
		if (recording->has_status || pid < 0)
			return;
		if (pid > 0)
			job_control_stop_with(pid, WSTOPSIG(recording->status));
		end_command_on_time(recording, &stop);
		if (now_ns() >= stop) {
			say("the command is still running, as process %d", recording->command);
			return;
		}
		if (poll(&signals, 1, 20) > 0)
			stop = take_signal(recording, stop);
	}
}

static int exit_status(const struct recording *recording)
{
	if (!recording->has_status)
		return recording->command && recording->signal ? 128 + recording->signal
							       : STATUS_OK;
	if (WIFEXITED(recording->status))
		return WEXITSTATUS(recording->status);
	if (recording->ends_command && WTERMSIG(recording->status) == SIGTERM)
		return STATUS_OK;
	return 128 + WTERMSIG(recording->status);
}

static void say_note(const char *text)
{
	say("%s", text);
}

static int record(struct recording *recording, struct cst_error **error)
{
	const struct capture_access access = record_access();
	const struct session_options options = { .command = recording->options.command,
						 .command_mask = &recording->first_mask,
						 .output = &recording->triggers.output,
						 .on_note = say_note,
						 .notes_crashes = true };
	int result;

	recording->signals = catch_signals(recording, error);
	if (recording->signals < 0 ||
	    record_triggers_init(&recording->triggers, &recording->options.request,
				 recording->options.output, &access, error) < 0)
		return -1;
	recording->session = session_open(&recording->options.request, &options, error);
	if (!recording->session)
		return -1;
	recording->triggers.session = recording->session;
	result = trace(recording, error) < 0 || save(recording, error) < 0
			 ? -1
			 : check_triggers(recording, error);
	result |= record_triggers_finish(&recording->triggers, error);
	recording->has_status = session_command_status(recording->session, &recording->status);
	return session_close(recording->session, error) < 0 ? -1 : result;
}

int command_record(int argc, char **argv)
{
	cleanup_error struct cst_error *error = NULL;
	struct recording recording = { .signals = -1 };
	bool has_failed;

	record_options_parse(&recording.options, argc, argv);
	has_failed = record(&recording, &error) < 0;
	if (has_failed)
		say_error(error);
	await_command(&recording);
	close_at_exit(&recording.signals);
	request_free(&recording.options.request);
	return has_failed ? STATUS_RECORD_FAILURE : exit_status(&recording);
}
