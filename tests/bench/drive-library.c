/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Drives libcstrace's entry points on one thread.
 *
 *   drive-library decoder|stream|packets FOLDER REPEATS    prints a count and the best seconds
 *   drive-library digest FOLDER PERIOD                     prints the flows of flows.h
 *
 * A stream is reset between repeats, and takes its code from FOLDER/maps.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <cstrace/packet.h>
#include <cstrace/stream.h>

#include "flows.h"
#include "map-file.h"
#include "stopwatch.h"

enum { MAX_MAPPINGS = 64, FEED_SIZE = 1 << 20 };

struct job {
	struct cst_capture *capture;
	struct cst_error *error;
	struct flows *flows;
	uint64_t total;

	struct cst_stream *stream;
	const uint8_t *trace;
	size_t trace_size, mapping_count;
	struct mapping {
		uint64_t start, end;
		const uint8_t *bytes;
	} mappings[MAX_MAPPINGS];
};

static void check(const struct job *job)
{
	if (job->error)
		errx(1, "%s", cst_error_message(job->error));
}

static void count_instructions(struct job *job, const struct cst_record *records, ssize_t count)
{
	uint64_t total = 0;

	for (ssize_t i = 0; i < count; i++)
		total += records[i].instruction_count;
	job->total += total;
}

static void digest(struct flows *flows, const struct cst_decoder *decoder,
		   const struct cst_record *record)
{
	if (record->kind == CST_RECORD_CONTEXT)
		flows_set_thread(flows, record->source, record->event->context.tid);
	else if (record->kind == CST_RECORD_RANGE)
		flows_add_range(flows, record->source, record->address,
				record->address + cst_decoder_block(decoder, record->block)->size,
				record->instruction_count);
}

static void run_decoder(void *context)
{
	struct cst_decoder_options options = { .size = sizeof(options), .jobs = 1 };
	struct job *job = context;
	struct cst_decoder *decoder = cst_decoder_new(job->capture, &options, &job->error);
	const struct cst_record *records;

	check(job);
	job->total = 0;
	for (ssize_t count; (count = cst_decoder_read(decoder, &records, &job->error)) > 0;) {
		count_instructions(job, records, count);
		for (ssize_t i = 0; job->flows && i < count; i++)
			digest(job->flows, decoder, &records[i]);
	}
	check(job);
	cst_decoder_free(decoder);
}

static void run_packet_reader(void *context)
{
	struct job *job = context;
	struct cst_packet_reader *reader = cst_packet_reader_new(job->capture, &job->error);
	const struct cst_packet *packet;

	check(job);
	job->total = 0;
	while (cst_packet_reader_next(reader, &packet, &job->error) > 0)
		job->total++;
	check(job);
	cst_packet_reader_free(reader);
}

static size_t read_memory(void *context, const struct cst_core_state *state, uint64_t address,
			  void *bytes, size_t size)
{
	const struct job *job = context;

	(void)state;
	for (size_t i = 0; i < job->mapping_count; i++) {
		const struct mapping *mapping = &job->mappings[i];

		if (address >= mapping->start && address < mapping->end) {
			size = MIN(size, mapping->end - address);
			memcpy(bytes, mapping->bytes + (address - mapping->start), size);
			return size;
		}
	}
	return 0;
}

static void open_stream(struct job *job)
{
	struct cst_stream_options options = { sizeof(options),
					      &cst_capture_source(job->capture, 0)->unit,
					      CST_FRAMING_MEMORY, read_memory, job };
	uint64_t start, end, offset;
	char name[256];

	if (!freopen("maps", "r", stdin))
		err(1, "maps");
	while (job->mapping_count < MAX_MAPPINGS &&
	       scanf("%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %*s /%255s", &start, &end,
		     &offset, name) == 4)
		job->mappings[job->mapping_count++] =
			(struct mapping){ start, end, map_file(name, NULL) + offset };
	job->trace = map_file("cstrace.bin", &job->trace_size);
	job->stream = cst_stream_new(&options, &job->error);
	check(job);
}

static void drain_stream(struct job *job)
{
	const struct cst_record *records;

	for (ssize_t count; (count = cst_stream_read(job->stream, &records, &job->error)) > 0;)
		count_instructions(job, records, count);
	check(job);
}

static void run_stream(void *context)
{
	struct job *job = context;

	job->total = 0;
	cst_stream_reset(job->stream);
	for (size_t at = 0; at < job->trace_size; at += FEED_SIZE) {
		cst_stream_feed(job->stream, job->trace + at, MIN(FEED_SIZE, job->trace_size - at),
				&job->error);
		check(job);
		drain_stream(job);
	}
	cst_stream_finish(job->stream);
	drain_stream(job);
}

static void measure(struct job *job, const char *entry, long repeats)
{
	void (*work)(void *) = strcmp(entry, "packets") == 0 ? run_packet_reader : run_decoder;

	if (strcmp(entry, "stream") == 0) {
		open_stream(job);
		work = run_stream;
	}
	double seconds = best_time(repeats, work, job);

	printf("%" PRIu64 " %.9f\n", job->total, seconds);
	cst_stream_free(job->stream);
}

int main(int argc, char **argv)
{
	static struct flows flows;
	struct job job = { 0 };

	if (argc != 4)
		errx(2, "usage: drive-library decoder|stream|packets|digest FOLDER NUMBER");
	if (chdir(argv[2]) < 0)
		err(1, "%s", argv[2]);
	job.capture = cst_capture_open(".", NULL, &job.error);
	check(&job);
	if (strcmp(argv[1], "digest") == 0) {
		flows.period = strtoull(argv[3], NULL, 10);
		job.flows = &flows;
		run_decoder(&job);
		flows_finish(&flows);
	} else {
		measure(&job, argv[1], strtol(argv[3], NULL, 10));
	}
	cst_capture_free(job.capture);
	return 0;
}
