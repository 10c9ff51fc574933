/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/fatal-signals.h"

#include <signal.h>
#include <sys/epoll.h>

#include "common/format/crash.h"
#include "daemon/hw/clock.h"
#include "daemon/hw/tracepoint.h"

/* The default action, of QUIT, ILL, TRAP, ABRT, BUS, FPE, SEGV, XCPU, XFSZ or SYS. */
#define FILTER                                                                                     \
	"sa_handler == 0 && ((sig >= 3 && sig <= 8) || sig == 11 || sig == 24 || sig == 25 || "    \
	"sig == 31)"

enum { ARM64_PC_REGISTER = 32 };

/* @raw is followed by the registers' ABI, and the program counter. */
struct signal_sample {
	int32_t pid, tid;
	uint64_t time_ns;
	uint32_t raw_size;
	uint8_t raw[];
};

static int read_format(struct fatal_signals *signals, unsigned int *id, struct cst_error **error)
{
	cleanup_free char *format = tracepoint_format("signal/signal_deliver", id, error);

	if (!format)
		return -1;
	if (tracepoint_offset(format, " sig;", &signals->number_offset) &&
	    tracepoint_offset(format, " code;", &signals->code_offset) &&
	    tracepoint_offset(format, " sa_handler;", &signals->handler_offset))
		return 0;
	return error_set(error, CST_ERROR_UNSUPPORTED,
			 "the kernel's signal_deliver tracepoint lacks a field that is needed");
}

static int watch_cpus(struct perf_set *events, unsigned int id, struct cst_error **error)
{
	struct perf_event_attr attributes = perf_attributes(PERF_TYPE_TRACEPOINT, EVERY_THREAD);

	attributes.config = id;
	attributes.sample_period = attributes.wakeup_events = 1;
	attributes.sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER;
	attributes.sample_regs_user = 1ULL << ARM64_PC_REGISTER;
	events->filter = FILTER;
	return perf_set_add_each_cpu(events, &attributes, EVERY_THREAD, error);
}

DEFINE_CLEANUP(struct fatal_signals *, fatal_signals_close)

struct fatal_signals *fatal_signals_open(pid_t tid, struct cst_error **error)
{
	CLEANUP(fatal_signals_close) struct fatal_signals *signals = calloc(1, sizeof(*signals));
	unsigned int id;

	if (!signals || (signals->events.epoll = epoll_create1(EPOLL_CLOEXEC)) < 0) {
		error_from_errno(error, errno, "cannot watch for fatal signals");
		return NULL;
	}
	if (read_format(signals, &id, error) < 0 || watch_cpus(&signals->events, id, error) < 0)
		return NULL;
	page_faults_watch(&signals->faults, tid);
	return TAKE(signals);
}

/* Any signal can get through in the instant before the filter is set. */
static bool is_fatal(const struct fatal_signals *signals, const struct ring_record *next)
{
	const struct signal_sample *sample = (const void *)next->bytes;

	return next->record.type == RECORD_SAMPLE &&
	       signal_is_crash(load_le32(sample->raw + signals->number_offset)) &&
	       load_le64(sample->raw + signals->handler_offset) == 0;
}

bool fatal_signals_next(struct fatal_signals *signals, struct crash *crash, int *cpu)
{
	struct epoll_event ready;
	struct ring_record next;
	const struct signal_sample *sample = (const void *)next.bytes;
	bool is_from_fault;

	/* This only clears a wake-up, since every ring is looked at anyway. */
	epoll_wait(signals->events.epoll, &ready, 1, 0);
	do {
		if (!perf_set_next(&signals->events, NEVER, &next))
			return false;
	} while (!is_fatal(signals, &next));
	*crash = (struct crash){ .signal = load_le32(sample->raw + signals->number_offset),
				 .pid = sample->pid,
				 .tid = sample->tid,
				 .time_ns = sample->time_ns,
				 .pc = load_le64(sample->raw + sample->raw_size + sizeof(uint64_t)),
				 .has_pc = true };
	*cpu = next.ring->cpu;
	is_from_fault = (int32_t)load_le32(sample->raw + signals->code_offset) > 0;
	if (is_from_fault && (crash->signal == SIGSEGV || crash->signal == SIGBUS))
		page_faults_explain(&signals->faults, crash);
	return true;
}

void fatal_signals_close(struct fatal_signals *signals)
{
	if (!signals)
		return;
	page_faults_free(&signals->faults);
	perf_set_free(&signals->events);
	close_at_exit(&signals->events.epoll);
	free(signals);
}
