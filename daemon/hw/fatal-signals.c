/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/fatal-signals.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "common/util/file.h"
#include "daemon/hw/clock.h"

#define FORMAT_FILE "events/signal/signal_deliver/format"
/* The default action, of QUIT, ILL, TRAP, ABRT, BUS, FPE, SEGV, XCPU, XFSZ or SYS. */
#define FILTER                                                                                     \
	"sa_handler == 0 && ((sig >= 3 && sig <= 8) || sig == 11 || sig == 24 || sig == 25 || "    \
	"sig == 31)"

enum { MAX_FORMAT_SIZE = 16 << 10, ARM64_PC_REGISTER = 32 };

/* @raw is followed by the registers' ABI, and the program counter. */
struct signal_sample {
	int32_t pid, tid;
	uint64_t time_ns;
	uint32_t raw_size;
	uint8_t raw[];
};

static bool number_after(const char *text, const char *label, unsigned int *number)
{
	const char *at = text ? strstr(text, label) : NULL;

	if (at)
		*number = strtoul(at + strlen(label), NULL, 10);
	return at;
}

static int read_format(unsigned int *id, unsigned int *number_offset, struct cst_error **error)
{
	size_t size;
	cleanup_free char *format = file_read_text(AT_FDCWD, "/sys/kernel/tracing/" FORMAT_FILE,
						   MAX_FORMAT_SIZE, &size, NULL);

	if (number_after(format, "ID:", id) &&
	    number_after(strstr(format, " sig;"), "offset:", number_offset))
		return 0;
	error_set(error, CST_ERROR_UNSUPPORTED, "cannot read /sys/kernel/tracing/" FORMAT_FILE);
	return error_hint(error, "use a kernel with CONFIG_EVENT_TRACING, and `mount -t tracefs "
				 "tracefs /sys/kernel/tracing`");
}

static int watch_cpus(struct perf_set *events, unsigned int id, struct cst_error **error)
{
	struct perf_event_attr attributes = perf_attributes(PERF_TYPE_TRACEPOINT, EVERY_THREAD);
	long cpu_count = sysconf(_SC_NPROCESSORS_CONF);

	attributes.config = id;
	attributes.disabled = 1;
	attributes.sample_period = attributes.wakeup_events = 1;
	attributes.sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER;
	attributes.sample_regs_user = 1ULL << ARM64_PC_REGISTER;
	for (int cpu = 0; cpu < cpu_count; cpu++) {
		cleanup_error struct cst_error *cause = NULL;
		int fd = perf_set_add(events, &attributes, EVERY_THREAD, cpu, &cause);

		if (fd < 0 && cst_error_errno(cause) != ENODEV)
			return error_move(error, &cause);
		if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, FILTER) < 0)
			return error_from_errno(error, errno,
						"cannot filter the signal tracepoint");
	}
	return perf_set_enable(events, true, error);
}

DEFINE_CLEANUP(struct fatal_signals *, fatal_signals_close)

struct fatal_signals *fatal_signals_open(struct cst_error **error)
{
	CLEANUP(fatal_signals_close) struct fatal_signals *signals = calloc(1, sizeof(*signals));
	unsigned int id;

	if (!signals || (signals->events.epoll = epoll_create1(EPOLL_CLOEXEC)) < 0) {
		error_from_errno(error, errno, "cannot watch for fatal signals");
		return NULL;
	}
	if (read_format(&id, &signals->number_offset, error) < 0 ||
	    watch_cpus(&signals->events, id, error) < 0)
		return NULL;
	return TAKE(signals);
}

bool fatal_signals_next(struct fatal_signals *signals, struct fatal_signal *signal)
{
	struct epoll_event ready;
	struct ring_record next;
	const struct signal_sample *sample = (const void *)next.bytes;

	/* This only clears a wake-up, since every ring is looked at anyway. */
	epoll_wait(signals->events.epoll, &ready, 1, 0);
	do {
		if (!perf_set_next(&signals->events, NEVER, &next))
			return false;
	} while (next.record.type != RECORD_SAMPLE);
	*signal = (struct fatal_signal){ .pid = sample->pid,
					 .tid = sample->tid,
					 .cpu = next.ring->cpu,
					 .time_ns = sample->time_ns };
	memcpy(&signal->number, sample->raw + signals->number_offset, sizeof(signal->number));
	memcpy(&signal->address, sample->raw + sample->raw_size + sizeof(uint64_t),
	       sizeof(signal->address));
	return true;
}

void fatal_signals_close(struct fatal_signals *signals)
{
	if (!signals)
		return;
	perf_set_free(&signals->events);
	close_at_exit(&signals->events.epoll);
	free(signals);
}
