/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/tracee.h"

#include <poll.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "common/util/array.h"
#include "daemon/hw/clock.h"
#include "daemon/process/launch.h"
#include "daemon/process/tripwire.h"

struct tracee_thread {
	pid_t tid;
	struct tripwire tripwire;
	int signal; /* to deliver when it goes on */
	bool is_stopped, is_at_exec;
	bool is_in_group_stop; /* real job control, which must stay in force */
	bool is_stepping; /* from one system call to the next */
};

struct tracee {
	pid_t pid;
	int signals, status;
	sigset_t saved_mask;
	ARRAY(struct tracee_thread) threads;
	bool has_tripwires, insists, has_run, has_exited, has_multiplied;
};

static struct tracee_thread *find(const struct tracee *tracee, pid_t tid)
{
	array_for_each(thread, &tracee->threads)
		if (thread->tid == tid)
			return thread;
	return NULL;
}

static struct tracee_thread *add(struct tracee *tracee, pid_t tid)
{
	struct tracee_thread *thread = array_push(&tracee->threads);

	if (!thread)
		return NULL;
	thread->tid = tid;
	tracee->has_multiplied |= tid != tracee->pid;
	thread->is_stopped = true;
	if (tracee->has_tripwires)
		tripwire_set(&thread->tripwire, tid);
	return thread;
}

static void forget(struct tracee *tracee, pid_t tid)
{
	struct tracee_thread *thread = find(tracee, tid);

	if (!thread)
		return;
	tripwire_remove(&thread->tripwire);
	*thread = tracee->threads.items[--tracee->threads.count];
}

struct tracee *tracee_start(const char *program, char *const *arguments, const cpu_set_t *cpus,
			    struct cst_error **error)
{
	struct tracee *tracee = calloc(1, sizeof(*tracee));
	sigset_t child;

	if (!tracee || !array_reserve(&tracee->threads, 1)) {
		free(tracee);
		error_no_memory(error);
		return NULL;
	}
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	pthread_sigmask(SIG_BLOCK, &child, &tracee->saved_mask);
	tracee->signals = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
	tracee->pid = tracee->signals < 0
			      ? error_from_errno(error, errno, "cannot watch %s", program)
			      : launch_stopped(program, arguments, cpus, error);
	if (tracee->pid < 0) {
		tracee_free(tracee);
		return NULL;
	}
	tracee->has_tripwires = tripwire_is_supported();
	add(tracee, tracee->pid);
	return tracee;
}

static void resume_thread(const struct tracee *tracee, struct tracee_thread *thread)
{
	enum __ptrace_request request;

	thread->is_stepping = tracee->insists && !thread->tripwire.ring;
	request = thread->is_stepping ? PTRACE_SYSCALL : PTRACE_CONT;
	/* This fails only for a thread that was killed meanwhile, and its exit will be reported. */
	ptrace(thread->is_in_group_stop ? PTRACE_LISTEN : request, thread->tid, 0, thread->signal);
	thread->is_stopped = thread->is_at_exec = false;
}

/* A thread that execs takes over its leader's ID. */
static void note_exec(struct tracee *tracee, pid_t tid)
{
	unsigned long former = tid;

	ptrace(PTRACE_GETEVENTMSG, tid, 0, &former);
	if ((pid_t)former != tid) {
		forget(tracee, former);
		forget(tracee, tid);
	}
}

static bool is_own_signal(pid_t tid, int number)
{
	siginfo_t signal;

	return number == (SIGTRAP | 0x80) ||
	       (number == SIGSTOP && ptrace(PTRACE_GETSIGINFO, tid, 0, &signal) == 0 &&
		tripwire_sent(&signal));
}

static void note_stop(struct tracee *tracee, pid_t tid, int event, int signal)
{
	struct tracee_thread *thread;

	if (event == PTRACE_EVENT_EXEC)
		note_exec(tracee, tid);
	thread = find(tracee, tid) ?: add(tracee, tid);
	if (!thread) {
		ptrace(PTRACE_DETACH, tid, 0, event ? 0 : signal);
		return;
	}
	thread->is_stopped = true;
	thread->is_at_exec = event == PTRACE_EVENT_EXEC;
	thread->is_in_group_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
	thread->signal = event || is_own_signal(tid, signal) ? 0 : signal;
	/*
	 * It stops again before it runs anything. Left as it is, it would take the signal as a real
	 * one if ptrace ended.
	 */
	if (event && !thread->is_in_group_stop && tripwire_is_pending(tid))
		resume_thread(tracee, thread);
}

void tracee_poll(struct tracee *tracee)
{
	struct signalfd_siginfo signal;
	int status;
	pid_t tid;

	if (read(tracee->signals, &signal, sizeof(signal)) < 0)
		return;
	while ((tid = waitpid(-1, &status, __WALL | WNOHANG)) > 0) {
		if (WIFSTOPPED(status)) {
			note_stop(tracee, tid, status >> 16, WSTOPSIG(status));
			continue;
		}
		forget(tracee, tid);
		if (tid == tracee->pid) {
			tracee->has_exited = true;
			tracee->status = status;
		}
	}
}

/* False once @deadline has passed. */
static bool await_news(struct tracee *tracee, uint64_t deadline)
{
	struct pollfd signals = { .fd = tracee->signals, .events = POLLIN };
	struct timespec timeout = time_until(deadline);

	ppoll(&signals, 1, &timeout, NULL);
	tracee_poll(tracee);
	return now_ns() < deadline;
}

static void interrupt_all(struct tracee *tracee)
{
	array_for_each(thread, &tracee->threads)
		if (!thread->is_stopped)
			ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
}

bool tracee_pause(struct tracee *tracee, uint64_t patience)
{
	uint64_t start = now_ns();

	/*
	 * One at a time, while time allows. When two CPUs leave a shared sink at the same instant,
	 * the perf driver lets each think that the other will save the trace.
	 */
	for (size_t i = 0; i < tracee->threads.count && now_ns() < start + patience / 4; i++) {
		pid_t tid = tracee->threads.items[i].tid;

		if (tracee->threads.items[i].is_stopped || ptrace(PTRACE_INTERRUPT, tid, 0, 0) < 0)
			continue;
		while (await_news(tracee, start + patience / 4) &&
		       tracee_state(tracee, tid) == TRACEE_RUNNING)
			;
	}
	interrupt_all(tracee);
	while (!tracee_is_all_stopped(tracee) && await_news(tracee, start + patience))
		;
	return tracee_is_all_stopped(tracee);
}

void tracee_resume(struct tracee *tracee)
{
	tracee->has_run = true;
	array_for_each(thread, &tracee->threads)
		if (thread->is_stopped)
			resume_thread(tracee, thread);
}

void tracee_release(struct tracee *tracee)
{
	/* Only a stopped thread can be let go, and a leader that has exited never stops. */
	uint64_t deadline = now_ns() + SECOND;

	tracee->has_run = true;
	tracee->has_tripwires = false;
	array_for_each(thread, &tracee->threads)
		tripwire_remove(&thread->tripwire);
	interrupt_all(tracee);
	do {
		for (size_t i = tracee->threads.count; i-- > 0;) {
			const struct tracee_thread *thread = &tracee->threads.items[i];

			if (!thread->is_stopped)
				continue;
			ptrace(PTRACE_DETACH, thread->tid, 0, thread->signal);
			forget(tracee, thread->tid);
		}
	} while (tracee->threads.count && await_news(tracee, deadline));
}

void tracee_free(struct tracee *tracee)
{
	if (!tracee)
		return;
	if (!tracee->has_run && tracee->pid > 0) {
		launch_cancel(tracee->pid);
		forget(tracee, tracee->pid);
	}
	tracee_release(tracee);
	array_free(&tracee->threads);
	close_at_exit(&tracee->signals);
	pthread_sigmask(SIG_SETMASK, &tracee->saved_mask, NULL);
	free(tracee);
}

pid_t tracee_pid(const struct tracee *tracee)
{
	return tracee->pid;
}

bool tracee_status(const struct tracee *tracee, int *status)
{
	*status = tracee->status;
	return tracee->has_exited;
}

int tracee_fd(const struct tracee *tracee)
{
	return tracee->signals;
}

enum tracee_state tracee_state(const struct tracee *tracee, pid_t tid)
{
	const struct tracee_thread *thread = find(tracee, tid);

	if (!thread)
		return TRACEE_GONE;
	return thread->is_stopped ? TRACEE_STOPPED : TRACEE_RUNNING;
}

bool tracee_has_multiplied(const struct tracee *tracee)
{
	return tracee->has_multiplied;
}

pid_t tracee_next_exec(struct tracee *tracee)
{
	array_for_each(thread, &tracee->threads) {
		if (thread->is_at_exec) {
			thread->is_at_exec = false;
			return thread->tid;
		}
	}
	return 0;
}

void tracee_renew_tripwire(struct tracee *tracee, pid_t tid)
{
	struct tracee_thread *thread = find(tracee, tid);

	if (!thread || !thread->tripwire.ring)
		return;
	tripwire_remove(&thread->tripwire);
	tripwire_set(&thread->tripwire, tid);
}

bool tracee_is_all_stopped(const struct tracee *tracee)
{
	array_for_each(thread, &tracee->threads)
		if (!thread->is_stopped)
			return false;
	return true;
}

bool tracee_stops_at_mappings(const struct tracee *tracee, pid_t tid)
{
	const struct tracee_thread *thread = find(tracee, tid);

	return thread && (thread->tripwire.ring || thread->is_stepping);
}

void tracee_insist_on_mappings(struct tracee *tracee)
{
	tracee->insists = true;
}
