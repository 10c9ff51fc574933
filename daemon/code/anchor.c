/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/code/anchor.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "common/util/cleanup.h"
#include "daemon/code/helper-thread.h"

enum { PATIENCE_MS = 20 };

/* The thread owns all of this. */
struct stalled_read {
	int memory;
	uint64_t address;
	void *page;
};

static void stalled_read_free(struct stalled_read *job)
{
	if (job->page != MAP_FAILED)
		munmap(job->page, getpagesize());
	close_at_exit(&job->memory);
	free(job);
}
DEFINE_CLEANUP(struct stalled_read *, stalled_read_free)

static void *stall(void *argument)
{
	CLEANUP(stalled_read_free) struct stalled_read *job = argument;
	UNUSED ssize_t ignored = pread(job->memory, job->page, 1, (off_t)job->address);

	return NULL;
}

static int open_faults(void *page)
{
	cleanup_close int faults = syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK);
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register range = { .range = { (uintptr_t)page, getpagesize() },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };

	if (faults < 0 || ioctl(faults, UFFDIO_API, &api) < 0 ||
	    ioctl(faults, UFFDIO_REGISTER, &range) < 0)
		return -1;
	return take_fd(&faults);
}

int anchor_drop(int memory, uint64_t address)
{
	CLEANUP(stalled_read_free) struct stalled_read *job = malloc(sizeof(*job));
	cleanup_close int faults = -1;
	pthread_t thread;

	if (!job)
		return -1;
	*job = (struct stalled_read){ fcntl(memory, F_DUPFD_CLOEXEC, 0), address,
				      mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE,
					   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) };
	if (job->memory < 0 || job->page == MAP_FAILED || (faults = open_faults(job->page)) < 0 ||
	    helper_thread_start(&thread, stall, job) != 0)
		return -1;
	job = NULL;
	pthread_detach(thread);
	if (poll(&(struct pollfd){ .fd = faults, .events = POLLIN }, 1, PATIENCE_MS) != 1)
		return -1;
	return take_fd(&faults);
}
