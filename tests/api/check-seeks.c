/* SPDX-License-Identifier: Apache-2.0 */
/*
 * check-seeks CAPTURE SEED: holds every way of going to a place against a straight read. It uses
 * only the public headers, and prints how much it compared.
 */
#include <cstrace/index.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/util/array.h"
#include "tests/api/digests.h"
#include "tests/unit.h"

enum { PLACES = 24, CALLS = 24, RECORDS_AT_A_PLACE = 3000 };

struct known_call {
	uint64_t number, digest;
	char *label;
};

static const struct cst_capture *capture;
static uint64_t seed;
static ARRAY(uint64_t) straight; /* a digest of each record */
static cst_position places[PLACES];
static uint64_t stacks_at[PLACES];

static uint64_t digest_stacks(struct cst_stacks *stacks)
{
	const struct cst_thread *thread;
	uint64_t digest = 1;

	for (size_t i = 0; (thread = cst_stacks_thread(stacks, i)); i++) {
		const struct cst_frame *frames;
		ssize_t depth = cst_stacks_frames(stacks, thread, &frames, &error);

		CHECK(depth >= 0, i);
		digest = mix(mix(digest, thread->tid), cst_stacks_reached(stacks, thread));
		for (const struct cst_frame *frame = frames; frame < frames + depth; frame++) {
			digest = mix(mix_text(digest, frame->function->name),
				     frame->function->offset);
			digest = mix(mix(digest, (uintptr_t)frame->image), frame->offset);
		}
	}
	return digest;
}

static struct cst_decoder *new_decoder(const struct cst_index *index)
{
	struct cst_decoder_options options = { sizeof(options), .index = index,
					       .jobs = 1 + random_below(&seed, 2) };
	struct cst_decoder *decoder = cst_decoder_new(capture, &options, &error);

	CHECK(decoder, 0);
	return decoder;
}

static struct cst_stacks *new_stacks(struct cst_decoder *decoder)
{
	struct cst_stacks *stacks = cst_stacks_new(NULL, &error);

	CHECK(stacks && cst_stacks_start(stacks, decoder, &error) == 0, 0);
	return stacks;
}

static void read_straight(void)
{
	struct cst_decoder *decoder = new_decoder(NULL);
	const struct cst_record *records;
	ssize_t count;

	while ((count = cst_decoder_read(decoder, &records, &error)) > 0)
		for (ssize_t i = 0; i < count; i++)
			CHECK(array_append(&straight, digest_record(decoder, &records[i])), 0);
	CHECK(count == 0 && cst_decoder_position(decoder) == straight.count, straight.count);
	cst_decoder_free(decoder);
}

static int compare_positions(const void *a, const void *b)
{
	return (*(const cst_position *)a > *(const cst_position *)b) -
	       (*(const cst_position *)a < *(const cst_position *)b);
}

static void choose_places(void)
{
	struct cst_decoder *decoder = new_decoder(NULL);
	struct cst_stacks *stacks = new_stacks(decoder);
	const struct cst_record *records = NULL;
	cst_position fed = 0;
	ssize_t left = 0;

	for (size_t i = 2; i < PLACES; i++)
		places[i] = random_below(&seed, straight.count + 1);
	places[1] = straight.count;
	qsort(places, PLACES, sizeof(*places), compare_positions);
	for (size_t i = 0; i < PLACES; i++) {
		while (fed < places[i]) {
			size_t count;

			left = left ?: cst_decoder_read(decoder, &records, &error);
			count = (uint64_t)left < places[i] - fed ? (uint64_t)left : places[i] - fed;
			CHECK(left > 0 && cst_stacks_feed(stacks, records, count, &error) == 0,
			      fed);
			records += count, left -= count, fed += count;
		}
		stacks_at[i] = digest_stacks(stacks);
	}
	cst_stacks_free(stacks);
	cst_decoder_free(decoder);
}

static void check_batch(const struct cst_decoder *decoder, const struct cst_record *records,
			ssize_t count, cst_position first)
{
	CHECK(count > 0 && first + count <= straight.count, first);
	for (ssize_t i = 0; i < count; i++)
		CHECK(digest_record(decoder, &records[i]) == straight.items[first + i], first + i);
}

static void check_forward(struct cst_decoder *decoder, cst_position at)
{
	const struct cst_record *records;

	for (cst_position end = at + RECORDS_AT_A_PLACE; at < end && at < straight.count;) {
		ssize_t count = cst_decoder_read(decoder, &records, &error);

		check_batch(decoder, records, count, at);
		at += count;
		CHECK(cst_decoder_position(decoder) == at, at);
	}
	CHECK(at < straight.count || cst_decoder_read(decoder, &records, &error) == 0, at);
}

static void check_backward(struct cst_decoder *decoder, uint64_t wanted)
{
	cst_position from = cst_decoder_position(decoder), at = from;
	const struct cst_record *records;

	while (at && from - at < wanted) {
		ssize_t count = cst_decoder_read_back(decoder, &records, &error);

		at -= count;
		CHECK(cst_decoder_position(decoder) == at, at);
		check_batch(decoder, records, count, at);
	}
	CHECK(at || cst_decoder_read_back(decoder, &records, &error) == 0, at);
}

static void check_records(const struct cst_index *index)
{
	struct cst_decoder *decoder = new_decoder(index);

	for (size_t i = 0; i < PLACES; i++) {
		cst_position place = places[random_below(&seed, PLACES)];

		CHECK(cst_decoder_seek(decoder, place, &error) == 0, place);
		if (random_below(&seed, 2))
			check_forward(decoder, place);
		check_backward(decoder, RECORDS_AT_A_PLACE);
		check_forward(decoder, cst_decoder_position(decoder));
	}
	CHECK(cst_decoder_seek(decoder, UINT64_MAX, &error) == 0, 0);
	CHECK(cst_decoder_position(decoder) == straight.count, 0);
	check_backward(decoder, UINT64_MAX);
	cst_decoder_free(decoder);
}

static void check_stacks(const struct cst_index *index)
{
	struct cst_decoder *decoder = new_decoder(index);
	struct cst_stacks *stacks = new_stacks(decoder);

	for (size_t i = 0; i < (index ? 2 * PLACES : PLACES / 4); i++) {
		size_t chosen = random_below(&seed, PLACES);

		CHECK(cst_stacks_seek(stacks, decoder, places[chosen], &error) == 0,
		      places[chosen]);
		CHECK(cst_decoder_position(decoder) == places[chosen], places[chosen]);
		CHECK(digest_stacks(stacks) == stacks_at[chosen], places[chosen]);
	}
	cst_stacks_free(stacks);
	cst_decoder_free(decoder);
}

static uint64_t digest_call(const struct cst_call *call)
{
	uint64_t digest = mix(mix(mix(call->begin, call->end), call->thread->tid), call->number);

	digest = mix(mix(mix(digest, call->start), call->duration), call->has_returned);
	return mix(mix(mix(digest, call->cost.instructions), call->cost.cycles), call->cost.time);
}

/* Reads the calls of @functions, or all, and keeps a fair sample. Gives how many there were. */
static uint64_t sample_calls(const struct cst_function_set *functions, struct known_call *sample,
			     size_t size, uint64_t *slowest)
{
	struct cst_decoder *decoder = new_decoder(NULL);
	struct cst_call_reader *reader = cst_call_reader_new(decoder, functions, &error);
	const struct cst_call *call;
	uint64_t count = 0;

	CHECK(reader, 0);
	while (cst_call_reader_next(reader, &call, &error) > 0) {
		uint64_t slot = count < size ? count : random_below(&seed, count + 1);

		count++;
		if (call->duration > *slowest)
			*slowest = call->duration;
		if (slot >= size)
			continue;
		free(sample[slot].label);
		sample[slot] =
			(struct known_call){ call->number, digest_call(call),
					     cst_function_label(call->function, CST_NAME_FULL) };
	}
	CHECK(!error, 0);
	cst_call_reader_free(reader);
	cst_decoder_free(decoder);
	return count;
}

static size_t check_calls_of(struct cst_index *index, const char *label)
{
	struct cst_function_set *functions = cst_function_set_new(capture, label, &error);
	struct known_call sample[CALLS] = { 0 };
	const struct cst_call *call;
	uint64_t count, slowest = 0;
	size_t i;

	CHECK(functions, 0);
	count = sample_calls(functions, sample, CALLS, &slowest);
	CHECK(count && cst_index_count_calls(index, functions) == count, count);
	for (i = 0; i < CALLS && i < count; i++) {
		call = cst_index_find_call(index, functions, sample[i].number, &error);
		CHECK(call && digest_call(call) == sample[i].digest, sample[i].number);
		free(sample[i].label);
	}
	call = cst_index_find_call(index, functions, CST_LAST_CALL, &error);
	CHECK(call && call->number == count, count);
	call = cst_index_find_call(index, functions, CST_SLOWEST_CALL, &error);
	CHECK(call && call->duration == slowest, slowest);
	cst_function_set_free(functions);
	return i;
}

static size_t check_calls(struct cst_index *index)
{
	struct known_call sample[3] = { 0 };
	uint64_t slowest = 0;
	size_t count = 0;

	sample_calls(NULL, sample, 3, &slowest);
	for (size_t i = 0; i < 3 && sample[i].label; i++) {
		fprintf(stderr, "calls of %s\n", sample[i].label);
		count += check_calls_of(index, sample[i].label);
		free(sample[i].label);
	}
	return count;
}

int main(int argc, char **argv)
{
	struct cst_capture *opened = argc == 3 ? cst_capture_open(argv[1], NULL, &error) : NULL;
	struct cst_index *index;

	CHECK(opened, 0);
	capture = opened;
	seed = strtoull(argv[2], NULL, 0);
	read_straight();
	choose_places();
	check_records(NULL);
	check_stacks(NULL);
	index = cst_index_open(capture, NULL, &error);
	CHECK(index && cst_index_end(index) == straight.count, straight.count);
	check_records(index);
	check_stacks(index);
	printf("%zu records, %zu calls\n", straight.count, check_calls(index));
	cst_index_free(index);
	cst_capture_free(opened);
	array_free(&straight);
	return 0;
}
