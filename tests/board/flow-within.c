/* SPDX-License-Identifier: Apache-2.0 */
/*
 * flow-within CAPTURE LOG: for long runs with gaps. Fails unless each thread's flow between two
 * gaps is a part of the board's log, and in order. Prints the share of the instructions that were
 * decoded.
 */
#include <cstrace/decoder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "log-entry.h"

enum { MAX_THREADS = 1 << 16, MAX_SOURCES = 4096 };

/* The start and the end of each run of instructions, in turn. */
struct runs {
	uint64_t *edges;
	size_t count, capacity;
	uint64_t instructions;
};

static struct thread {
	struct runs logged, piece;
	size_t matched; /* bytes of the logged edges */
} threads[MAX_THREADS];

static void add_range(struct runs *runs, uint64_t start, uint64_t instructions)
{
	runs->instructions += instructions;
	if (!runs->count || runs->edges[runs->count - 1] != start) {
		if (runs->count == runs->capacity) {
			runs->capacity = 2 * runs->capacity + 2;
			runs->edges = reallocarray(runs->edges, runs->capacity, sizeof(start));
		}
		if (!runs->edges)
			abort();
		runs->edges[runs->count] = start;
		runs->count += 2;
	}
	runs->edges[runs->count - 1] = start + 4 * instructions;
}

/* A gap can cut the first run's start and the last one's end. */
static void end_piece(struct thread *thread)
{
	const char *all = (const char *)thread->logged.edges, *found;
	size_t size = (thread->piece.count - 2) * sizeof(uint64_t);

	if (thread->piece.count > 2) {
		found = all ? memmem(all + thread->matched,
				     thread->logged.count * sizeof(uint64_t) - thread->matched,
				     thread->piece.edges + 1, size)
			    : NULL;
		if (!found) {
			fprintf(stderr, "false flow from %#llx\n",
				(unsigned long long)*thread->piece.edges);
			exit(1);
		}
		thread->matched = found + size - all;
	}
	thread->piece.count = 0;
}

static void add_record(const struct cst_record *record)
{
	static uint32_t running[MAX_SOURCES];
	struct thread *thread = &threads[running[record->source] % MAX_THREADS];

	if (record->kind == CST_RECORD_RANGE)
		add_range(&thread->piece, record->address, record->instruction_count);
	else if (record->kind == CST_RECORD_CONTEXT)
		running[record->source] = record->event->context.tid;
	else if (record->kind == CST_RECORD_GAP)
		end_piece(thread);
}

int main(int argc, char **argv)
{
	struct cst_capture *capture = argc == 3 ? cst_capture_open(argv[1], NULL, NULL) : NULL;
	struct cst_decoder *decoder = capture ? cst_decoder_new(capture, NULL, NULL) : NULL;
	FILE *log = decoder ? fopen(argv[2], "rb") : NULL;
	const struct cst_record *records;
	double decoded = 0, logged = 0;
	struct log_entry entry;
	ssize_t count;

	if (!log)
		return fputs("usage: flow-within CAPTURE LOG\n", stderr), 2;
	while (fread(&entry, sizeof(entry), 1, log) == 1)
		add_range(&threads[entry.tid % MAX_THREADS].logged, entry.start, entry.count);
	while ((count = cst_decoder_read(decoder, &records, NULL)) > 0)
		for (ssize_t i = 0; i < count; i++)
			add_record(&records[i]);
	for (struct thread *thread = threads; thread < threads + MAX_THREADS; thread++) {
		end_piece(thread);
		decoded += (double)thread->piece.instructions;
		logged += thread->piece.instructions ? (double)thread->logged.instructions : 0;
	}
	printf("%.4f\n", decoded / logged);
	return count < 0;
}
