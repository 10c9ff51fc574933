/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Hardware breakpoints, each on every CPU. Unlike the kernel's probes, they change no code and no
 * return address, so the program and its trace stay as they are.
 *
 * To reserve one, the kernel waits for every CPU to schedule, which takes milliseconds and cannot
 * happen while a program is held. So they are reserved at the start, and only moved afterwards.
 */
#pragma once

#include "daemon/hw/perf-event.h"

enum { MAX_BREAKPOINTS = 16 }; /* that a CPU can have */

struct breakpoint_hit {
	uint64_t time_ns, pc, sp;
	int32_t pid, tid;
	int cpu;
};

typedef ARRAY(struct breakpoint_hit) hit_list;

/* Zero it, and set @is_polled and the epoll descriptor of @events. */
struct breakpoints {
	/*
	 * No hit wakes the reader. Kernel code needs this: the wake-up's interrupt would use up the
	 * single step that takes the CPU past the breakpoint, which would then be hit for ever.
	 */
	bool is_polled;
	struct perf_set events; /* by slot, and then by CPU */
	uint64_t addresses[MAX_BREAKPOINTS]; /* by slot; 0 for one that is free */
	size_t count;
};

/* Reserves as many as the CPUs have to spare, up to @most. It fails if that is none. */
int breakpoints_reserve(struct breakpoints *points, size_t most, struct cst_error **error);
/* Opens them again, on the CPUs that are online now. */
int breakpoints_renew(struct breakpoints *points, struct cst_error **error);
void breakpoints_free(struct breakpoints *points);

/* Adds the bit of the slot that it takes to *@slots. Fails with ENOSPC if none is free. */
int breakpoints_set(struct breakpoints *points, uint64_t address, uint32_t *slots,
		    struct cst_error **error);
void breakpoints_clear(struct breakpoints *points, uint32_t slots);
/* A bit for each slot that is set to @address. */
uint32_t breakpoints_at(const struct breakpoints *points, uint64_t address);

/* Fills the empty @hits, in order of time. False if some were lost. */
bool breakpoints_read(struct breakpoints *points, hit_list *hits);
