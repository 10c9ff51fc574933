/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/tripwire.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>

#include "daemon/hw/perf-event.h"

static void set_with_signal(struct tripwire *tripwire, pid_t tid, int signal)
{
	struct perf_event_attr attributes = perf_dummy_attributes(tid);
	const struct f_owner_ex owner = { F_OWNER_TID, tid };
	cleanup_close int fd = -1;
	void *ring;

	attributes.inherit = 0;
	attributes.mmap = 1;
	fd = perf_open(&attributes, tid, -1, NULL);
	if (fd < 0 || fcntl(fd, F_SETOWN_EX, &owner) < 0 || fcntl(fd, F_SETSIG, signal) < 0 ||
	    fcntl(fd, F_SETFL, O_ASYNC) < 0)
		return;
	/* A ring that is mapped read-only never fills. */
	ring = mmap(NULL, 2 * getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	if (ring != MAP_FAILED)
		*tripwire = (struct tripwire){ ring, take_fd(&fd) };
}

void tripwire_set(struct tripwire *tripwire, pid_t tid)
{
	set_with_signal(tripwire, tid, SIGSTOP);
}

void tripwire_remove(struct tripwire *tripwire)
{
	if (!tripwire->ring)
		return;
	munmap(TAKE(tripwire->ring), 2 * getpagesize());
	close(tripwire->fd);
}

bool tripwire_is_supported(void)
{
	struct tripwire tripwire = { 0 };
	sigset_t urgent, saved;
	bool was_sent;
	void *code;

	sigemptyset(&urgent);
	sigaddset(&urgent, SIGURG);
	pthread_sigmask(SIG_BLOCK, &urgent, &saved);
	set_with_signal(&tripwire, gettid(), SIGURG);
	code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	was_sent = sigtimedwait(&urgent, NULL, &(struct timespec){ 0 }) == SIGURG;
	if (code != MAP_FAILED)
		munmap(code, 1);
	tripwire_remove(&tripwire);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return was_sent;
}

bool tripwire_sent(const siginfo_t *signal)
{
	return signal->si_signo == SIGSTOP && signal->si_code >= POLL_IN &&
	       signal->si_code <= POLL_HUP;
}

bool tripwire_is_pending(pid_t tid)
{
	struct __ptrace_peeksiginfo_args next = { .nr = 1 };
	siginfo_t signal;

	for (; ptrace(PTRACE_PEEKSIGINFO, tid, &next, &signal) == 1; next.off++)
		if (tripwire_sent(&signal))
			return true;
	return false;
}
