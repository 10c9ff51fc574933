/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/frame/deframer.h"
#include "decoder/frame/unpack.h"
#include "tests/frame/formatter.h"

enum { SOURCES = 3, SOURCE_SIZE = 3000, BUFFER_SIZE = 1 << 17, FIRST_ID = 0x10 };

static const uint8_t full_sync[] = { 0xff, 0xff, 0xff, 0x7f };

struct port {
	enum cst_framing framing;
	uint8_t bytes[BUFFER_SIZE];
	size_t size;
};

static void send(struct port *port, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		while (port->framing == CST_FRAMING_DSTREAM && port->size % 512 >= 504)
			port->bytes[port->size++] = 0xff;
		assert_true(port->size < BUFFER_SIZE - 8);
		port->bytes[port->size++] = bytes[i];
	}
}

static void send_frame(struct port *port, const uint8_t *frame, uint64_t *seed)
{
	bool has_syncs = port->framing != CST_FRAMING_MEMORY;

	if (has_syncs && (!port->size || !random_below(seed, 4)))
		send(port, full_sync, 4);
	for (int at = 0; at < FRAME_SIZE; at += 2) {
		if (has_syncs && !random_below(seed, 30))
			send(port, full_sync + 2, 2);
		send(port, frame + at, 2);
	}
}

static void check_source(const struct port *port, uint8_t id, const uint8_t *expected,
			 uint64_t seed)
{
	uint8_t got[BUFFER_SIZE];
	struct deframer deframer;
	size_t size = 0;

	deframer_init(&deframer, port->framing, id, 0);
	for (size_t at = 0; at < port->size;) {
		size_t piece = 1 + random_below(&seed, seed % 2 ? 20 : 700);
		struct deframed done = deframer_run(&deframer, port->bytes + at,
						    MIN(piece, port->size - at), got + size);

		assert_false(done.barrier);
		at += done.used;
		size += done.produced;
	}
	assert_int_equal(size, SOURCE_SIZE);
	assert_memory_equal(got, expected, SOURCE_SIZE);
}

static void each_source_comes_back_from_any_split(UNUSED void **state)
{
	for (uint64_t round = 0; round < 60; round++) {
		struct port port = { .framing = CST_FRAMING_MEMORY + round % 3 };
		uint8_t bytes[SOURCES][SOURCE_SIZE], frame[FRAME_SIZE];
		struct formatter_source sources[SOURCES];
		struct formatter formatter = { sources, NULL, SOURCES, round, 1 + round };
		struct frame_census census;
		uint64_t seed = round;

		for (int i = 0; i < SOURCES; i++) {
			for (int at = 0; at < SOURCE_SIZE; at++)
				bytes[i][at] = random_below(&seed, 3) ? random_next(&seed) : 0xff;
			sources[i] =
				(struct formatter_source){ FIRST_ID + i, bytes[i], SOURCE_SIZE };
		}
		while (formatter_next_frame(&formatter, frame))
			send_frame(&port, frame, &seed);
		frame_census_init(&census, port.framing);
		frame_census_add(&census, port.bytes, port.size);
		for (int i = 0; i < SOURCES; i++) {
			check_source(&port, FIRST_ID + i, bytes[i], seed + i);
			assert_int_equal(census.bytes[FIRST_ID + i], SOURCE_SIZE);
		}
	}
}

/* Gives the size of @output, in which a byte stands for each barrier. */
static size_t deframe_in_pieces(const struct port *port, size_t piece, uint8_t *output)
{
	struct deframer deframer;
	size_t size = 0;

	deframer_init(&deframer, port->framing, FIRST_ID, 0);
	for (size_t at = 0; at < port->size;) {
		struct deframed done = deframer_run(&deframer, port->bytes + at,
						    MIN(piece, port->size - at), output + size);

		at += done.used;
		size += done.produced;
		if (done.barrier)
			output[size++] = 'B';
	}
	return size;
}

static void damaged_frames_give_the_same_from_any_split(UNUSED void **state)
{
	static const uint8_t likely[] = { 0xff, 0xff, 0x7f, FIRST_ID << 1 | 1 };
	static uint8_t whole[2 * BUFFER_SIZE], split[2 * BUFFER_SIZE];
	static struct port port = { .size = BUFFER_SIZE };

	for (uint64_t round = 0; round < 12; round++) {
		uint64_t seed = round;
		size_t size;

		port.framing = CST_FRAMING_MEMORY + round % 3;
		for (size_t at = 0; at < port.size; at++)
			port.bytes[at] = random_below(&seed, 2)
						 ? likely[random_below(&seed, COUNT_OF(likely))]
						 : random_next(&seed);
		size = deframe_in_pieces(&port, SIZE_MAX, whole);
		assert_true(size > 0);
		assert_int_equal(deframe_in_pieces(&port, 1 + round, split), size);
		assert_memory_equal(split, whole, size);
	}
}

static void the_vector_path_equals_the_portable_one(UNUSED void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 100000; round++) {
		uint8_t frame[FRAME_SIZE], vector[FRAME_SIZE], portable[FRAME_SIZE];

		for (int at = 0; at < FRAME_SIZE; at++)
			frame[at] = random_next(&seed);
		assert_int_equal(frame_unpack(frame, vector),
				 frame_unpack_portable(frame, portable));
		assert_int_equal(frame_match(frame, round), frame_match_portable(frame, round));
		assert_memory_equal(vector, portable, FRAME_SIZE);
	}
}

static void a_barrier_stops_it_and_forgets_the_id(UNUSED void **state)
{
	uint8_t frames[3][FRAME_SIZE] = { { FIRST_ID << 1 | 1 } }, output[5 * FRAME_SIZE];
	struct deframer deframer;
	struct deframed done;

	for (int at = 0; at < FRAME_SIZE; at += 4)
		memcpy(&frames[1][at], full_sync, 4);
	deframer_init(&deframer, CST_FRAMING_MEMORY, FIRST_ID, 0);
	done = deframer_run(&deframer, (const uint8_t *)frames, sizeof(frames), output);
	assert_true(done.barrier);
	assert_int_equal(done.used, 2 * FRAME_SIZE);
	assert_int_equal(done.produced, 14);
	assert_int_equal(deframer_run(&deframer, frames[2], FRAME_SIZE, output).produced, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_source_comes_back_from_any_split),
		cmocka_unit_test(damaged_frames_give_the_same_from_any_split),
		cmocka_unit_test(the_vector_path_equals_the_portable_one),
		cmocka_unit_test(a_barrier_stops_it_and_forgets_the_id),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
