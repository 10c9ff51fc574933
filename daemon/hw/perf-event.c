/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/perf-event.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "daemon/hw/clock.h"

enum { RING_SIZE = 128 << 10 };

/* What perf_attributes() asks the kernel to put at the end of every record. */
struct ring_trailer {
	int32_t pid, tid;
	uint64_t time_ns;
};

struct perf_event_attr perf_attributes(uint32_t type, pid_t tid)
{
	return (struct perf_event_attr){
		.type = type,
		.size = sizeof(struct perf_event_attr),
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = RECORDING_CLOCK,
		.inherit = tid != EVERY_THREAD,
	};
}

struct perf_event_attr perf_dummy_attributes(pid_t tid)
{
	struct perf_event_attr attributes = perf_attributes(PERF_TYPE_SOFTWARE, tid);

	attributes.config = PERF_COUNT_SW_DUMMY;
	attributes.exclude_kernel = 1;
	/* Each record wakes the reader. */
	attributes.watermark = 1;
	attributes.wakeup_watermark = 1;
	return attributes;
}

bool perf_may_watch_cpu(int cpu)
{
	const struct perf_event_attr attributes = perf_dummy_attributes(EVERY_THREAD);
	cleanup_close int fd = perf_open(&attributes, EVERY_THREAD, cpu, NULL);

	return fd >= 0;
}

int perf_open(const void *attributes, pid_t tid, int cpu, struct cst_error **error)
{
	int fd = syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	int cause = errno;

	if (fd >= 0)
		return fd;
	error_from_errno(error, cause, "cannot open a perf event");
	if (cause == EACCES || cause == EPERM)
		return error_hint(error, "run it as root, or lower kernel.perf_event_paranoid");
	if (cause == EMFILE)
		return error_hint(error, "raise the limit on open files (ulimit -n), or use --all");
	return -1;
}

/* The pages are faulted in now, since whoever reads them later is in a hurry. */
static int map_records(struct perf_ring *ring, struct cst_error **error)
{
	void *page = mmap(NULL, getpagesize() + ring->size, PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_POPULATE, ring->fd, 0);

	if (page == MAP_FAILED) {
		error_from_errno(error, errno, "cannot map a perf buffer for CPU %d", ring->cpu);
		return error_hint(error, "run it as root, or raise kernel.perf_event_mlock_kb");
	}
	ring->page = page;
	return 0;
}

static int add_ring(struct perf_set *set, const struct perf_member *event, struct cst_error **error)
{
	/* Edge-triggered, since an event whose thread has gone reads as hung up for ever. */
	struct epoll_event interest = { .events = EPOLLIN | EPOLLET };
	struct perf_ring ring = { event->fd, event->cpu,
				  .size = MAX(set->is_sparse ? 0 : RING_SIZE, getpagesize()) };

	if (!array_reserve(&set->rings, 1))
		return error_no_memory(error);
	if (map_records(&ring, error) < 0)
		return -1;
	set->rings.items[set->rings.count++] = ring;
	if (epoll_ctl(set->epoll, EPOLL_CTL_ADD, ring.fd, &interest) < 0)
		return error_from_errno(error, errno, "cannot watch a perf buffer");
	return 0;
}

static struct perf_ring *find_ring(const struct perf_set *set, int cpu)
{
	array_for_each(ring, &set->rings)
		if (ring->cpu == cpu)
			return ring;
	return NULL;
}

int perf_ring_share(const struct perf_ring *ring, int fd, struct cst_error **error)
{
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0)
		return error_from_errno(error, errno, "cannot share a perf buffer");
	return 0;
}

static int open_member(const struct perf_set *set, const struct perf_member *event,
		       struct cst_error **error)
{
	cleanup_close int fd = perf_open(&event->attributes, event->tid, event->cpu, error);

	if (fd >= 0 && set->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, set->filter) < 0) {
		error_from_errno(error, errno, "the kernel refuses the filter '%s'", set->filter);
		return error_hint(error, "try --backend=sysfs");
	}
	return take_fd(&fd);
}

int perf_set_add(struct perf_set *set, const void *attributes, pid_t tid, int cpu,
		 struct cst_error **error)
{
	struct perf_member event = { .cpu = cpu, .tid = tid };
	const struct perf_ring *ring = find_ring(set, cpu);
	size_t size = ((const struct perf_event_attr *)attributes)->size;

	memcpy(&event.attributes, attributes, MIN(size, sizeof(event.attributes)));
	if (!array_reserve(&set->events, 1))
		return error_no_memory(error);
	event.fd = open_member(set, &event, error);
	if (event.fd < 0)
		return -1;
	set->events.items[set->events.count++] = event;
	if ((ring ? perf_ring_share(ring, event.fd, error) : add_ring(set, &event, error)) < 0)
		return -1;
	return event.fd;
}

int perf_set_add_each_cpu(struct perf_set *set, const void *attributes, pid_t tid,
			  struct cst_error **error)
{
	long cpu_count = sysconf(_SC_NPROCESSORS_CONF);

	for (int cpu = 0; cpu < cpu_count; cpu++) {
		cleanup_error struct cst_error *cause = NULL;

		if (perf_set_add(set, attributes, tid, cpu, &cause) < 0 &&
		    cst_error_errno(cause) != ENODEV)
			return error_move(error, &cause);
	}
	return 0;
}

/* A ring's own descriptor must stay open, since it is the one that the reader is woken through. */
static void retire(const struct perf_set *set, const struct perf_member *event)
{
	const struct perf_ring *ring = find_ring(set, event->cpu);

	if (ring && ring->fd == event->fd)
		ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
	else
		close(event->fd);
}

/* A CPU can have only one trace event, so EBUSY shows that the old one is alive. */
int perf_set_revive(struct perf_set *set, int cpu, struct cst_error **error)
{
	int count = 0;

	array_for_each(event, &set->events) {
		cleanup_error struct cst_error *cause = NULL;
		int fd;

		if (event->cpu != cpu || event->tid != EVERY_THREAD)
			continue;
		fd = open_member(set, event, &cause);
		if (fd < 0 && (cst_error_errno(cause) == EBUSY || cst_error_errno(cause) == ENODEV))
			continue;
		if (fd < 0)
			return error_move(error, &cause);
		retire(set, event);
		event->fd = fd;
		count++;
		if (perf_ring_share(find_ring(set, cpu), fd, error) < 0)
			return -1;
	}
	return count;
}

int perf_set_enable(const struct perf_set *set, bool is_enabled, struct cst_error **error)
{
	array_for_each(event, &set->events)
		if (ioctl(event->fd, is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			  0) < 0)
			return error_from_errno(error, errno, "cannot %s a perf event",
						is_enabled ? "enable" : "disable");
	return 0;
}

static void copy_out(const struct perf_ring *ring, uint64_t position, void *bytes, size_t size)
{
	const uint8_t *records = (const uint8_t *)ring->page + getpagesize();
	size_t start = position & (ring->size - 1), first = MIN(size, ring->size - start);

	memcpy(bytes, records + start, first);
	memcpy((uint8_t *)bytes + first, records, size - first);
}

/* Describes the ring's oldest record, all but the bytes of its body. */
static bool peek(const struct perf_ring *ring, struct perf_record *record)
{
	uint64_t tail = ring->page->data_tail;
	struct perf_event_header header;
	struct ring_trailer trailer;

	if (__atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) == tail)
		return false;
	copy_out(ring, tail, &header, sizeof(header));
	copy_out(ring, tail + header.size - sizeof(trailer), &trailer, sizeof(trailer));
	*record = (struct perf_record){
		.type = header.type,
		.misc = header.misc,
		.body.size = header.size - sizeof(header),
		.trailer = { trailer.time_ns, trailer.pid, trailer.tid, ring->cpu },
	};
	return true;
}

static void take_body(struct ring_record *next)
{
	struct perf_event_mmap_page *page = next->ring->page;
	struct span *body = &next->record.body;
	uint64_t start = page->data_tail + RECORD_HEADER_SIZE, end = start + body->size;

	if (next->record.type != RECORD_SAMPLE)
		body->size -= sizeof(struct ring_trailer);
	*body = (struct span){ (uint8_t *)next->bytes, MIN(body->size, sizeof(next->bytes)) };
	copy_out(next->ring, start, next->bytes, body->size);
	__atomic_store_n(&page->data_tail, end, __ATOMIC_RELEASE);
}

bool perf_set_next(struct perf_set *set, uint64_t until, struct ring_record *next)
{
	struct perf_record record;

	next->ring = NULL;
	array_for_each(ring, &set->rings) {
		if (!peek(ring, &record) || record.trailer.time_ns > until)
			continue;
		until = record.trailer.time_ns;
		next->ring = ring;
		next->record = record;
	}
	if (next->ring)
		take_body(next);
	return next->ring;
}

void perf_set_free(struct perf_set *set)
{
	array_for_each(event, &set->events) {
		const struct perf_ring *ring = find_ring(set, event->cpu);

		if (!ring || ring->fd != event->fd)
			close(event->fd);
	}
	array_for_each(ring, &set->rings) {
		perf_ring_unmap_aux(ring);
		munmap(ring->page, getpagesize() + ring->size);
		close(ring->fd);
	}
	array_free(&set->rings);
	array_free(&set->events);
}

int perf_ring_map_aux(struct perf_ring *ring, size_t size, bool overwrites,
		      struct cst_error **error)
{
	void *aux;

	ring->page->aux_offset = getpagesize() + ring->size;
	ring->page->aux_size = size;
	aux = mmap(NULL, size, PROT_READ | (overwrites ? 0 : PROT_WRITE), MAP_SHARED, ring->fd,
		   ring->page->aux_offset);
	if (aux == MAP_FAILED)
		return error_from_errno(error, errno,
					"cannot get a trace buffer of %zu KiB for CPU %d",
					size >> 10, ring->cpu);
	ring->aux = aux;
	ring->aux_size = size;
	return 0;
}

void perf_ring_unmap_aux(struct perf_ring *ring)
{
	if (ring->aux)
		munmap(TAKE(ring->aux), ring->aux_size);
}

uint64_t perf_ring_aux_head(const struct perf_ring *ring)
{
	return __atomic_load_n(&ring->page->aux_head, __ATOMIC_ACQUIRE);
}

void perf_ring_release_aux(struct perf_ring *ring, uint64_t position)
{
	__atomic_store_n(&ring->page->aux_tail, position, __ATOMIC_RELEASE);
}
