/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What the traced processes did to their address spaces, and when. Every capture format reduces to
 * this log, and the decoder replays it to learn which code was at an address.
 *
 * A moment is a point on one axis that events and fragments share: nanoseconds of the kernel's
 * clock where the recorder had them, and otherwise any number that keeps their order.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/util/array.h"
#include "common/util/wide.h"

/* The pid of mappings that every process sees: the kernel, and a plain snapshot's dumps. */
#define PID_EVERY (-1)
/* The pid of mappings that one source alone sees, where cores have different memories. */
#define PID_OF_SOURCE(index) (-2 - (int32_t)(index))
#define TID_UNKNOWN (-1)

/* Both ends are included. An event at @begin has happened; one at @end has not yet. */
struct window {
	uint64_t begin, end;
};

/* Sorted by time. No window begins before the one before it has ended. */
typedef ARRAY(struct window) window_list;

#define WINDOW_ALWAYS ((struct window){ 0, UINT64_MAX })

/* Which exception levels and security states see a mapping. No bit at all means every one. */
enum memory_space {
	SPACE_EL1_SECURE = 1 << 0, /* EL1 covers EL0 */
	SPACE_EL1_NON_SECURE = 1 << 1,
	SPACE_EL2_NON_SECURE = 1 << 2,
	SPACE_EL3 = 1 << 3,
	SPACE_EL2_SECURE = 1 << 4,
	SPACE_EL1_REALM = 1 << 5,
	SPACE_EL2_REALM = 1 << 6,
	SPACE_ROOT = 1 << 7,
};

enum history_kind {
	HISTORY_FORK, /* @tid appears; a new @pid starts with a copy of @parent's mappings */
	HISTORY_NAME, /* @tid of @pid is now called @name; this also introduces a thread */
	HISTORY_EXEC, /* @pid loses every mapping, and @tid is now called @name */
	HISTORY_MAP, /* replaces whatever it overlaps */
	HISTORY_UNMAP,
	HISTORY_EXIT, /* of @tid */
	HISTORY_SWITCH, /* from now on @source traces @tid, where its trace names no thread */
};

struct history_event {
	uint64_t time_ns;
	enum history_kind kind;
	int32_t pid, tid, parent;
	char name[16];
	uint64_t address, size, offset; /* @offset is within the image */
	uint32_t image; /* an index into the images beside this log */
	uint32_t source; /* an index into the sources */
	uint8_t spaces; /* enum memory_space */
};

/* In order of moment. */
typedef ARRAY(struct history_event) history_log;

/* The signal that killed a traced process. */
struct crash {
	int32_t signal; /* as Linux on Arm numbers it; 0 if there was no crash */
	int32_t pid, tid; /* @tid is TID_UNKNOWN if the recorder could not learn it */
	uint64_t time_ns;
	uint64_t pc; /* where the thread was in user code */
	uint64_t address; /* the one whose access faulted */
	bool has_pc, has_address; /* zero is a likely value of both */
};

/* The moment for which a ring was saved, where that was no crash. */
struct trigger_mark {
	uint64_t time_ns; /* 0 if there was none */
	uint64_t pc; /* of the breakpoint that the thread met, or 0 */
	int32_t pid, tid; /* 0 if no thread caused it */
};

/* Converts trace timestamps to moments, in the way of perf's TIME_CONV record. */
struct trace_clock {
	bool is_known;
	uint64_t zero, multiplier, shift;
	uint64_t cycles, mask; /* for a counter narrower than 64 bits; a mask of 0 is none */
};

static inline uint64_t trace_clock_to_ns(const struct trace_clock *clock, uint64_t ticks)
{
	if (clock->mask)
		ticks = clock->cycles + ((ticks - clock->cycles) & clock->mask);
	return clock->zero + multiply_and_shift(ticks, clock->multiplier, clock->shift & 63);
}

/* The unit of a capture's times: nanoseconds where the clock is known, and otherwise ticks. */
static inline uint64_t trace_clock_time(const struct trace_clock *clock, uint64_t ticks)
{
	return clock->is_known ? trace_clock_to_ns(clock, ticks) : ticks;
}
