/* SPDX-License-Identifier: Apache-2.0 */
/* Whole captures: the merging of sources, and that threads change no record. */
#include <cstrace/decoder.h>

#include "decoder/input/capture.h"
#include "tests/common/scratch.h"
#include "tests/flow/random-run.h"
#include "tests/frame/formatter.h"

enum { MAX_TEST_SOURCES = 3, TRACE_SIZE = 900000, FIRST_ID = 0x10 };

struct recipe {
	unsigned int sources, options;
	size_t fragment_size; /* 0 for one fragment */
	unsigned int flipped_bits;
};

struct outcome {
	uint64_t digest, turns;
	struct cst_totals totals;
	bool is_in_time_order;
};

static int given_bytes(const char *path, const void *bytes, size_t size)
{
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	assert_int_equal(file_write_all(fd, path, bytes, size, NULL), 0);
	return fd;
}

static byte_list format_sources(struct cst_capture *capture, struct recipe recipe,
				const uint32_t *code, uint64_t *instructions)
{
	struct formatter_source sources[MAX_TEST_SOURCES];
	struct formatter formatter = { sources, NULL, recipe.sources, 1, 50 };
	struct random_run runs[MAX_TEST_SOURCES];
	byte_list frames = { 0 };

	for (unsigned int i = 0; i < recipe.sources; i++) {
		runs[i] = random_run(i, code, recipe.options, TRACE_SIZE / recipe.sources);
		sources[i] = (struct formatter_source){ FIRST_ID + i, runs[i].trace.items,
							runs[i].trace.count };
		*instructions += runs[i].executed.count;
		cst_unit_set_trace_id(&runs[i].unit, FIRST_ID + i);
		assert_int_equal(capture_add_source(capture, "ete", &runs[i].unit, i, NULL), i);
		assert_true(capture_route(capture, 0, i, NULL) >= 0);
	}
	/* One more is idle, so that chunks with none of its bytes are skipped. */
	cst_unit_set_trace_id(&runs[0].unit, FIRST_ID + MAX_TEST_SOURCES);
	if (recipe.sources > 1)
		assert_true(
			capture_route(capture, 0,
				      capture_add_source(capture, "idle", &runs[0].unit, -1, NULL),
				      NULL) >= 0);
	while (array_reserve(&frames, 16) &&
	       formatter_next_frame(&formatter, frames.items + frames.count))
		frames.count += 16;
	for (unsigned int i = 0; i < recipe.sources; i++)
		random_run_free(&runs[i]);
	for (unsigned int i = 0; frames.count && i < recipe.flipped_bits; i++)
		frames.items[random_below(&formatter.seed, frames.count)] ^= 1 << i % 8;
	return frames;
}

static struct cst_capture *given_capture(struct recipe recipe, uint64_t *instructions)
{
	struct cst_image_option image = { "code", true, RANDOM_CODE_START };
	struct cst_capture_options options = { sizeof(options), &image, .image_count = 1 };
	uint32_t code[RANDOM_CODE_WORDS];
	struct cst_capture *capture;
	byte_list frames;
	int fd;

	random_code(1, code);
	close(given_bytes("code", code, sizeof(code)));
	capture = capture_new(&options, NULL);
	assert_int_equal(capture_add_buffer(capture, "etr", CST_FRAMING_MEMORY, NULL), 0);
	frames = format_sources(capture, recipe, code, instructions);
	fd = given_bytes("trace", frames.items, frames.count);
	assert_int_equal(capture_keep_descriptor(capture, fd, NULL), 0);
	for (size_t at = 0, size = recipe.fragment_size ?: frames.count; at < frames.count;
	     at += size) {
		struct fragment fragment = { .window = WINDOW_ALWAYS, .tid = TID_UNKNOWN };
		struct extent extent = { fd, at, MIN(size, frames.count - at) };

		assert_true(capture_add_fragment(capture, &fragment, NULL) >= 0);
		assert_true(capture_add_extent(capture, extent, NULL) >= 0);
	}
	assert_int_equal(capture_finish(capture, &options, NULL), 0);
	array_free(&frames);
	return capture;
}

static struct outcome decode(const struct cst_capture *capture, unsigned int jobs)
{
	struct cst_decoder_options options = { sizeof(options), .jobs = jobs };
	struct cst_decoder *decoder = cst_decoder_new(capture, &options, NULL);
	struct outcome outcome = { .is_in_time_order = true };
	uint64_t times[MAX_TEST_SOURCES + 1] = { 0 }, latest = 0;
	const struct cst_record *record;
	uint16_t source = UINT16_MAX;
	ssize_t count;

	while ((count = cst_decoder_read(decoder, &record, NULL)) > 0) {
		for (; count--; record++) {
			bool is_range = record->kind == CST_RECORD_RANGE;

			outcome.digest = digest_record(
				outcome.digest, record,
				is_range ? cst_decoder_block(decoder, record->block) : NULL);
			outcome.turns += record->source != source;
			source = record->source;
			if (record->kind != CST_RECORD_TIMESTAMP)
				continue;
			/* What ends at this timestamp began no earlier than the source's last. */
			outcome.is_in_time_order &= record->value >= latest;
			latest = MAX(latest, times[source]);
			times[source] = record->value;
		}
	}
	assert_int_equal(count, 0);
	cst_decoder_totals(decoder, CST_ALL_SOURCES, &outcome.totals);
	cst_decoder_free(decoder);
	return outcome;
}

static struct cst_totals count_only(const struct cst_capture *capture, unsigned int jobs)
{
	struct cst_decoder_options options = { sizeof(options), .jobs = jobs };
	struct cst_decoder *decoder = cst_decoder_new(capture, &options, NULL);
	const struct cst_record *records;
	struct cst_totals totals;
	int result;

	while ((result = cst_decoder_count(decoder, NULL)) > 0)
		;
	assert_int_equal(result, 0);
	assert_int_equal(cst_decoder_read(decoder, &records, NULL), -1);
	cst_decoder_totals(decoder, CST_ALL_SOURCES, &totals);
	cst_decoder_free(decoder);
	return totals;
}

static struct outcome check_jobs(struct recipe recipe)
{
	uint64_t instructions = 0;
	struct cst_capture *capture = given_capture(recipe, &instructions);
	struct outcome alone = decode(capture, 1);

	if (!recipe.fragment_size && !recipe.flipped_bits)
		assert_int_equal(alone.totals.instructions, instructions);
	for (unsigned int jobs = 2; jobs <= 4; jobs += 2) {
		struct outcome together = decode(capture, jobs);

		assert_int_equal(together.digest, alone.digest);
		assert_memory_equal(&together.totals, &alone.totals, sizeof(alone.totals));
	}
	for (unsigned int jobs = 1; jobs <= 2; jobs++) {
		struct cst_totals counted = count_only(capture, jobs);

		assert_memory_equal(&counted, &alone.totals, sizeof(counted));
	}
	cst_capture_free(capture);
	return alone;
}

static void one_source_is_split_at_sync_points(UNUSED void **state)
{
	check_jobs((struct recipe){ .sources = 1 });
	check_jobs((struct recipe){ 1, .options = RUN_RETURN_STACK | RUN_SPECULATION | RUN_TIME });
}

static void sources_merge_by_time(UNUSED void **state)
{
	struct outcome outcome = check_jobs((struct recipe){ 3, .options = RUN_TIME });

	assert_true(outcome.is_in_time_order);
	assert_true(outcome.turns > 1000);
}

static void sources_with_no_time_merge_by_fragment(UNUSED void **state)
{
	assert_int_equal(check_jobs((struct recipe){ .sources = 3 }).turns, 3);
	assert_int_equal(check_jobs((struct recipe){ 2, .fragment_size = 400000 }).turns, 6);
}

static void damage_and_small_fragments_come_out_the_same(UNUSED void **state)
{
	check_jobs((struct recipe){ 2, RUN_ALL_OPTIONS, .flipped_bits = 2000 });
	check_jobs((struct recipe){ 1, RUN_ALL_OPTIONS & ~RUN_RETURN_STACK, .flipped_bits = 2000 });
	check_jobs((struct recipe){ 3, RUN_TIME, .fragment_size = 8000 });
}

static void it_can_be_freed_half_way(UNUSED void **state)
{
	struct cst_decoder_options options = { sizeof(options), .jobs = 4 };
	uint64_t instructions = 0;
	struct cst_capture *capture = given_capture((struct recipe){ .sources = 1 }, &instructions);
	struct cst_decoder *decoder = cst_decoder_new(capture, &options, NULL);
	const struct cst_record *records;

	assert_true(cst_decoder_read(decoder, &records, NULL) > 0);
	assert_true(cst_decoder_progress(decoder) < 0.5);
	cst_decoder_free(decoder);
	cst_capture_free(capture);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(one_source_is_split_at_sync_points),
		scratch_test(sources_merge_by_time),
		scratch_test(sources_with_no_time_merge_by_fragment),
		scratch_test(damage_and_small_fragments_come_out_the_same),
		scratch_test(it_can_be_freed_half_way),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
