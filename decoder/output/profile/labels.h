/* SPDX-License-Identifier: Apache-2.0 */
/* What to call functions, threads and times. Each name is a new string of untrusted text. */
#pragma once

#include "decoder/analysis/caveats.h"
#include "decoder/analysis/stacks.h"
#include "decoder/output/names.h"

/* What a writer needs to know of a finished analysis. */
struct profile_source {
	const struct cst_stacks *stacks;
	const struct caveats *caveats;
};

/* "main", "[svc]" for an event, "libz.so+0x1c40" with no symbol, "[libz.so]" with no entry. */
char *function_label(const struct cst_stacks *stacks, uint32_t number, enum cst_name_form form);
/* Such as "worker 1234". */
char *thread_label(const struct cst_thread *thread);

struct label {
	char *text;
	size_t size;
};

/* Keeps function labels. Zero it and set the first three members. */
struct labels {
	const struct cst_stacks *stacks;
	enum cst_name_form form;
	bool is_escaped; /* as by writer_text() */
	ARRAY(struct label) all;
};

/* When memory runs out, the label is empty and @writer has failed. */
struct label labels_get(struct labels *labels, uint32_t function, struct writer *writer);
void labels_release(struct labels *labels);
#define cleanup_labels __attribute__((cleanup(labels_release)))

/* Such as "1.234 ms", or a bare number of ticks. It needs the room of put_decimal(). */
char *put_duration(char *at, uint64_t time, bool is_nanoseconds);
/* A time on the trace clock, as the listing shows it and --time takes it. */
static inline char *put_time(char *at, uint64_t time, bool is_nanoseconds)
{
	return is_nanoseconds ? put_seconds(at, time) : put_decimal(at, time);
}
/* "instructions", "cycles", "ns" or "ticks". */
const char *cost_unit(enum cost_kind kind, const struct caveats *caveats);

/* 1234 becomes 1.234. */
static inline char *put_thousandths(char *at, uint64_t value)
{
	char *point = put_decimal(at, value / 1000);

	at = put_decimal(point, 1000 + value % 1000);
	*point = '.';
	return at;
}
