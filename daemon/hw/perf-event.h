/* SPDX-License-Identifier: Apache-2.0 */
/* A set of perf events, one for each thread and CPU. Those of a CPU share a ring of records. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/format/perf-records.h"
#include "common/util/array.h"
#include "common/util/error.h"

#define EVERY_THREAD (-1)

struct perf_ring {
	int fd, cpu;
	struct perf_event_mmap_page *page; /* the records follow it */
	size_t size;
	uint8_t *aux; /* or NULL */
	size_t aux_size;
};

/* A record, copied out of its ring. */
struct ring_record {
	struct perf_ring *ring;
	struct perf_record record; /* a sample has no trailer, so its body is all of @bytes */
	uint64_t bytes[1024]; /* more than a record with the longest path */
};

/* perf_event_attr has grown, so the attributes may be longer than this system's headers say. */
union perf_attributes {
	struct perf_event_attr known;
	uint64_t words[17];
};

/* An event, and what it takes to open it again. */
struct perf_member {
	int fd, cpu;
	pid_t tid;
	union perf_attributes attributes;
};

/* Zero it, and set @epoll, which is told of each ring that wants reading. */
struct perf_set {
	int epoll;
	const char *filter; /* for every event, or NULL */
	bool is_sparse; /* its records are so few that a page for each CPU holds them */
	ARRAY(struct perf_ring) rings;
	ARRAY(struct perf_member) events;
};

/* The attributes that every event of a set needs. */
struct perf_event_attr perf_attributes(uint32_t type, pid_t tid);
/* Those of an event that counts nothing, and only reports what it is asked to. */
struct perf_event_attr perf_dummy_attributes(pid_t tid);
/* Whether this user may have events for EVERY_THREAD. */
bool perf_may_watch_cpu(int cpu);
/* perf_event_open(2), with an error that keeps its errno. */
int perf_open(const void *attributes, pid_t tid, int cpu, struct cst_error **error);

/* Opens an event and returns its descriptor, which stays the set's. Rings can move. */
int perf_set_add(struct perf_set *set, const void *attributes, pid_t tid, int cpu,
		 struct cst_error **error);
/* The same on each CPU that is online. Returns 0 or -1. */
int perf_set_add_each_cpu(struct perf_set *set, const void *attributes, pid_t tid,
			  struct cst_error **error);
/*
 * The kernel ends a CPU's EVERY_THREAD events when it goes offline. This opens them again, and
 * returns how many it opened. It leaves a trace event that is still alive as it is.
 */
int perf_set_revive(struct perf_set *set, int cpu, struct cst_error **error);
/* Reaches the threads that inherited the events too. */
int perf_set_enable(const struct perf_set *set, bool is_enabled, struct cst_error **error);
/*
 * Takes the oldest record of any ring, unless it is younger than @until. With a moment from before
 * the first call, no record comes before one that caused it.
 */
bool perf_set_next(struct perf_set *set, uint64_t until, struct ring_record *next);
void perf_set_free(struct perf_set *set);

/* Sends the output of another event of the ring's CPU to it. */
int perf_ring_share(const struct perf_ring *ring, int fd, struct cst_error **error);
/* Gives the ring @size bytes for trace. With @overwrites the kernel keeps only the newest. */
int perf_ring_map_aux(struct perf_ring *ring, size_t size, bool overwrites,
		      struct cst_error **error);
void perf_ring_unmap_aux(struct perf_ring *ring);
/* The position after all that the kernel has handed over or skipped. */
uint64_t perf_ring_aux_head(const struct perf_ring *ring);
/* Lets the kernel reuse the trace bytes before @position. */
void perf_ring_release_aux(struct perf_ring *ring, uint64_t position);
