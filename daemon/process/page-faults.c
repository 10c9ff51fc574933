/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/page-faults.h"

#include <sys/mman.h>

#include "daemon/hw/clock.h"
#include "daemon/hw/perf-event.h"

/* A fault further back than this was handled, and the fatal one was of a kind that is not counted.
 */
#define LONGEST_DELAY (2 * MILLISECOND)

enum { LEAST_RING_SIZE = 32 << 10 };

/* The ring holds nothing else, so it can be read from the newest backwards. */
struct fault_sample {
	struct perf_event_header header;
	uint64_t pc;
	int32_t pid, tid;
	uint64_t time_ns, address;
};

static size_t ring_size(void)
{
	return MAX(LEAST_RING_SIZE, getpagesize());
}

static void watch_cpu(fault_rings *rings, const struct perf_event_attr *attributes, pid_t tid,
		      int cpu)
{
	cleanup_close int fd = perf_open(attributes, tid, cpu, NULL);
	void *page = MAP_FAILED;

	/* The kernel overwrites a ring that is mapped read-only. */
	if (fd >= 0 && array_reserve(rings, 1))
		page = mmap(NULL, getpagesize() + ring_size(), PROT_READ, MAP_SHARED, fd, 0);
	if (page != MAP_FAILED)
		rings->items[rings->count++] = (struct fault_ring){ take_fd(&fd), page };
}

void page_faults_watch(fault_rings *rings, pid_t tid)
{
	struct perf_event_attr attributes = perf_attributes(PERF_TYPE_SOFTWARE, tid);
	long cpu_count = sysconf(_SC_NPROCESSORS_CONF);

	attributes.config = PERF_COUNT_SW_PAGE_FAULTS;
	attributes.exclude_kernel = 1;
	attributes.sample_period = 1;
	attributes.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_ADDR;
	for (int cpu = 0; cpu < cpu_count; cpu++)
		watch_cpu(rings, &attributes, tid, cpu);
}

static struct fault_sample sample_at(const struct fault_ring *ring, uint64_t position)
{
	const uint8_t *records = (const uint8_t *)ring->page + getpagesize();
	size_t start = position % ring_size();
	struct fault_sample sample;
	size_t first = MIN(sizeof(sample), ring_size() - start);

	memcpy(&sample, records + start, first);
	memcpy((uint8_t *)&sample + first, records, sizeof(sample) - first);
	return sample;
}

static uint64_t head_of(const struct fault_ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

/* Replaces *@latest by any later fault of the crash's thread. */
static void search(const struct fault_ring *ring, const struct crash *crash,
		   struct fault_sample *latest)
{
	for (uint64_t end = head_of(ring); end >= sizeof(*latest); end -= sizeof(*latest)) {
		struct fault_sample sample = sample_at(ring, end - sizeof(sample));

		if (head_of(ring) - end + 2 * sizeof(sample) > ring_size() ||
		    sample.header.type != RECORD_SAMPLE || sample.time_ns < latest->time_ns)
			return;
		if (sample.tid == crash->tid && sample.time_ns <= crash->time_ns)
			*latest = sample;
	}
}

void page_faults_explain(const fault_rings *rings, struct crash *crash)
{
	struct fault_sample latest = { .time_ns = crash->time_ns - LONGEST_DELAY };

	array_for_each(ring, rings)
		search(ring, crash, &latest);
	crash->has_address = latest.tid == crash->tid && latest.pc == crash->pc;
	crash->address = crash->has_address ? latest.address : 0;
}

void page_faults_free(fault_rings *rings)
{
	array_for_each(ring, rings) {
		munmap(ring->page, getpagesize() + ring_size());
		close(ring->fd);
	}
	array_free(rings);
}
