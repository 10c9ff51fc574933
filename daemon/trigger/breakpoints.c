/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/trigger/breakpoints.h"

#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>

#include "daemon/hw/clock.h"

enum {
	ARM64_SP_REGISTER = 31,
	/* Busy CPUs could keep the reader at it for ever. */
	MAX_HITS_AT_ONCE = 1 << 16,
};

struct breakpoint_sample {
	uint64_t pc;
	int32_t pid, tid;
	uint64_t time_ns, registers_abi, sp;
};

static struct perf_event_attr attributes_for(const struct breakpoints *points, uint64_t address)
{
	struct perf_event_attr attributes = perf_attributes(PERF_TYPE_BREAKPOINT, EVERY_THREAD);

	attributes.disabled = !address;
	attributes.bp_type = HW_BREAKPOINT_X;
	attributes.bp_addr = address;
	attributes.bp_len = HW_BREAKPOINT_LEN_4;
	attributes.sample_period = 1;
	attributes.wakeup_events = !points->is_polled;
	attributes.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_REGS_INTR;
	attributes.sample_regs_intr = 1ULL << ARM64_SP_REGISTER;
	return attributes;
}

int breakpoints_reserve(struct breakpoints *points, size_t most, struct cst_error **error)
{
	cleanup_error struct cst_error *cause = NULL;

	for (points->count = 0; points->count < most; points->count++) {
		const struct perf_event_attr attributes =
			attributes_for(points, points->addresses[points->count]);

		if (perf_set_add_each_cpu(&points->events, &attributes, EVERY_THREAD, &cause) < 0)
			break;
	}
	if (points->count)
		return 0;
	error_prefix(&cause, "cannot reserve a hardware breakpoint");
	error_hint(&cause,
		   "the kernel needs CONFIG_HAVE_HW_BREAKPOINT, and a debugger may hold them");
	return error_move(error, &cause);
}

/* The events that a CPU lost by going offline keep their slots until they are closed. */
int breakpoints_renew(struct breakpoints *points, struct cst_error **error)
{
	perf_set_free(&points->events);
	return breakpoints_reserve(points, points->count, error);
}

void breakpoints_free(struct breakpoints *points)
{
	perf_set_free(&points->events);
}

static int move(struct breakpoints *points, size_t slot, uint64_t address, struct cst_error **error)
{
	const struct perf_event_attr attributes = attributes_for(points, address);
	size_t cpus = points->events.rings.count;

	points->addresses[slot] = address;
	for (size_t i = slot * cpus; i < MIN((slot + 1) * cpus, points->events.events.count); i++)
		if (ioctl(points->events.events.items[i].fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES,
			  &attributes) < 0)
			return error_from_errno(error, errno, "the kernel refuses the address");
	return 0;
}

int breakpoints_set(struct breakpoints *points, uint64_t address, uint32_t *slots,
		    struct cst_error **error)
{
	uint32_t spare = breakpoints_at(points, 0);

	if (!spare)
		return error_from_errno(error, ENOSPC, "every breakpoint is in use");
	*slots |= 1U << __builtin_ctz(spare);
	return move(points, __builtin_ctz(spare), address, error);
}

void breakpoints_clear(struct breakpoints *points, uint32_t slots)
{
	for (size_t slot = 0; slot < points->count; slot++)
		if (BIT(slots, slot))
			move(points, slot, 0, NULL);
}

uint32_t breakpoints_at(const struct breakpoints *points, uint64_t address)
{
	uint32_t slots = 0;

	for (size_t slot = 0; slot < points->count; slot++)
		slots |= (uint32_t)(points->addresses[slot] == address) << slot;
	return slots;
}

static int compare_hits(const void *a, const void *b)
{
	return COMPARE(((const struct breakpoint_hit *)a)->time_ns,
		       ((const struct breakpoint_hit *)b)->time_ns);
}

bool breakpoints_read(struct breakpoints *points, hit_list *hits)
{
	struct ring_record next;
	const struct breakpoint_sample *sample = (const void *)next.bytes;
	bool is_whole = true;

	while (hits->count < MAX_HITS_AT_ONCE && perf_set_next(&points->events, NEVER, &next))
		is_whole &= next.record.type == RECORD_SAMPLE &&
			    array_append(hits, (struct breakpoint_hit){
						       sample->time_ns, sample->pc, sample->sp,
						       sample->pid, sample->tid, next.ring->cpu });
	/* A thread can change CPU within a call. */
	array_sort(hits, compare_hits);
	return is_whole;
}
