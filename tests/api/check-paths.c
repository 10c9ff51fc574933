/* SPDX-License-Identifier: Apache-2.0 */
/*
 * check-paths CAPTURE: holds reading with paths, with no time and only for totals against a read of
 * every range. It prints how many paths it met.
 */
#include <cstrace/stacks.h>
#include <string.h>

#include "tests/api/digests.h"

enum way { RANGES, PATHS, UNTIMED_PATHS, TOTALS };
enum { SOURCES = 64, THREADS = 64 };

struct outcome {
	uint64_t records; /* all, in their order */
	uint64_t flows[SOURCES]; /* all but times */
	uint64_t events[THREADS];
	struct cst_totals totals;
	uint64_t paths;
	const struct cst_stacks *stacks;
};

static int take_events(void *context, const struct cst_call_batch *batch,
		       struct cst_error **failure)
{
	struct outcome *outcome = context;
	uint64_t *digest = &outcome->events[batch->thread->index % THREADS];

	(void)failure;
	for (size_t i = 0; i < batch->count; i++) {
		const struct cst_call_event *event = &batch->events[i];
		struct cst_cost cost = cst_call_batch_cost(batch, i);

		*digest = mix(mix(mix(*digest, event->kind), event->function), event->depth);
		*digest = mix(mix(mix(*digest, cost.instructions), cost.cycles), cost.time);
		if (event->kind == CST_CALL_ENTER && event->site != CST_NO_BLOCK)
			*digest = mix(*digest,
				      cst_stacks_block(outcome->stacks, event->site)->offset);
	}
	return 0;
}

static void take_record(struct outcome *outcome, const struct cst_decoder *decoder,
			const struct cst_record *record)
{
	uint64_t digest = digest_record(decoder, record),
		 *flow = &outcome->flows[record->source % SOURCES];

	outcome->records = mix(outcome->records, digest);
	if (record->kind != CST_RECORD_TIMESTAMP && record->kind != CST_RECORD_CYCLES)
		*flow = mix(*flow, digest);
}

static void take_path(struct outcome *outcome, const struct cst_decoder *decoder,
		      const struct cst_record *record)
{
	const struct cst_path path = cst_decoder_path(decoder, record->block);

	outcome->paths++;
	for (size_t i = 0; i < path.count; i++) {
		struct cst_record range = path.ranges[i];

		range.source = record->source;
		range.address += record->address;
		take_record(outcome, decoder, &range);
	}
}

static void read_records(struct outcome *outcome, struct cst_decoder *decoder)
{
	const struct cst_stacks_options options = { .size = sizeof(options),
						    .listen = take_events,
						    .listener = outcome };
	struct cst_stacks *stacks = cst_stacks_new(&options, &error);
	const struct cst_record *records;
	ssize_t count;

	outcome->stacks = stacks;
	CHECK(stacks && cst_stacks_start(stacks, decoder, &error) == 0, 0);
	while ((count = cst_decoder_read(decoder, &records, &error)) > 0) {
		for (ssize_t i = 0; i < count; i++)
			(records[i].kind == CST_RECORD_PATH ? take_path : take_record)(
				outcome, decoder, &records[i]);
		CHECK(cst_stacks_feed(stacks, records, count, &error) == 0, 0);
	}
	CHECK(count == 0 && cst_stacks_finish(stacks, &error) == 0, 0);
	cst_stacks_free(stacks);
}

static struct outcome read_all(const struct cst_capture *capture, enum way way, unsigned int jobs)
{
	const struct cst_decoder_options options = { .size = sizeof(options), .jobs = jobs };
	struct cst_decoder *decoder = cst_decoder_new(capture, &options, &error);
	struct outcome outcome = { 0 };

	CHECK(decoder, way);
	if (way == PATHS || way == UNTIMED_PATHS) {
		cst_decoder_allow_paths(decoder, way == PATHS);
		CHECK(cst_decoder_seek(decoder, 0, NULL) < 0, way);
	}
	if (way != TOTALS)
		read_records(&outcome, decoder);
	while (way == TOTALS && cst_decoder_count(decoder, &error) > 0)
		;
	CHECK(!error, way);
	cst_decoder_totals(decoder, CST_ALL_SOURCES, &outcome.totals);
	cst_decoder_free(decoder);
	return outcome;
}

#define SAME(member) (memcmp(&found.member, &truth.member, sizeof(truth.member)) == 0)

int main(int argc, char **argv)
{
	struct cst_capture *capture = argc == 2 ? cst_capture_open(argv[1], NULL, &error) : NULL;
	struct outcome truth;
	uint64_t paths = 0;

	CHECK(capture, 0);
	truth = read_all(capture, RANGES, 1);
	CHECK(!truth.paths, 0);
	for (unsigned int jobs = 1; jobs <= 2; jobs++) {
		for (enum way way = PATHS; way <= TOTALS; way++) {
			const struct outcome found = read_all(capture, way, jobs);

			CHECK(found.totals.instructions == truth.totals.instructions &&
				      SAME(totals.gaps),
			      way);
			CHECK(way == TOTALS || SAME(flows), way);
			CHECK(way != PATHS || (SAME(records) && SAME(events)), jobs);
			paths += found.paths;
		}
	}
	printf("%" PRIu64 " paths\n", paths);
	cst_capture_free(capture);
	return 0;
}
