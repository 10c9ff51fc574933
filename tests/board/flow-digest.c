/* SPDX-License-Identifier: Apache-2.0 */
/*
 * flow-digest LOW HIGH log|capture PATH: for runs too long to compare in Python. Prints each
 * thread's count and hash of the A64 instructions that ran between two addresses, in order of ID,
 * and then the count of gaps.
 */
#include <cstrace/decoder.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "log-entry.h"

enum { MAX_THREADS = 1 << 16, MAX_SOURCES = 4096, BATCH = 4096, INSTRUCTION_SIZE = 4 };

/* Only jumps are hashed, so that it does not matter where a range was cut. */
static struct digest {
	uint64_t count, hash, next;
} digests[MAX_THREADS];

static uint64_t low, high, gaps;

static void add_range(uint32_t tid, uint64_t start, uint64_t count)
{
	struct digest *digest = &digests[tid % MAX_THREADS];

	if (start < low || start >= high)
		return;
	if (start != digest->next)
		digest->hash = ((digest->hash ^ start) * 0x9e3779b97f4a7c15 >> 1) + digest->count;
	digest->count += count;
	digest->next = start + count * INSTRUCTION_SIZE;
}

static int read_log(const char *path)
{
	static struct log_entry entries[BATCH];
	FILE *file = fopen(path, "rb");
	size_t count;

	if (!file)
		return -1;
	while ((count = fread(entries, sizeof(*entries), BATCH, file)) > 0)
		for (size_t i = 0; i < count; i++)
			add_range(entries[i].tid, entries[i].start, entries[i].count);
	return fclose(file);
}

static void add_record(const struct cst_record *record)
{
	static int32_t threads[MAX_SOURCES];

	if (record->kind == CST_RECORD_RANGE)
		add_range(threads[record->source], record->address, record->instruction_count);
	else if (record->kind == CST_RECORD_CONTEXT)
		threads[record->source] = record->event->context.tid;
	gaps += record->kind == CST_RECORD_GAP;
}

static int read_capture(const char *path)
{
	struct cst_capture *capture = cst_capture_open(path, NULL, NULL);
	struct cst_decoder *decoder = capture ? cst_decoder_new(capture, NULL, NULL) : NULL;
	const struct cst_record *records;
	ssize_t count = -1;

	while (decoder && (count = cst_decoder_read(decoder, &records, NULL)) > 0)
		for (ssize_t i = 0; i < count; i++)
			add_record(&records[i]);
	cst_decoder_free(decoder);
	cst_capture_free(capture);
	return count < 0 ? -1 : 0;
}

int main(int argc, char **argv)
{
	if (argc != 5)
		return fputs("usage: flow-digest LOW HIGH log|capture PATH\n", stderr), 2;
	low = strtoull(argv[1], NULL, 0);
	high = strtoull(argv[2], NULL, 0);
	if ((strcmp(argv[3], "log") == 0 ? read_log : read_capture)(argv[4]) < 0)
		return fprintf(stderr, "cannot read %s\n", argv[4]), 1;
	for (size_t tid = 0; tid < MAX_THREADS; tid++)
		if (digests[tid].count)
			printf("%zu %" PRIu64 " %" PRIx64 "\n", tid, digests[tid].count,
			       digests[tid].hash);
	printf("%" PRIu64 "\n", gaps);
	return 0;
}
