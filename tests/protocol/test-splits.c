/* SPDX-License-Identifier: Apache-2.0 */
/* However the input is split, and whether packets are read in bulk or not, the result is one. */
#include "tests/protocol/script.h"

enum { ROUNDS = 300, STREAM_SIZE = 1500 };

/* Fragments of trace that keep a stream of noise in sync for much of its length. */
struct phrases {
	const char *sync;
	const char *common[8];
};

static const struct phrases etm3_phrases = {
	A_SYNC_BYTES " 08 21 00 10 00 80",
	{ "84", "c8 86", "7f", "81 21", "83 80 80 80 1c", "8d 80 80 80 48 3d", "42 85 01", "76" },
};
static const struct phrases ptm_phrases = {
	A_SYNC_BYTES " 08 00 10 00 80 01",
	{ "84", "8a 98", "c6 05", "7f 05", "81 21 05", "8d 40 1c 05", "42 85 01 05", "72 09" },
};
static const struct phrases stm_phrases = {
	"ff ff ff ff ff ff ff ff ff ff 0f 0f 30",
	{ "41 01", "7c", "14 52 43 65", "58 2a cb", "ef", "00", "3f 21 43", "02 00" },
};
static const struct phrases itm_phrases = {
	A_SYNC_BYTES,
	{ "01 41", "0b 00 00 00 80", "28", "70", "c0 81 01", "94 05", "b4 81 80 80 00", "30" },
};

static size_t make_stream(const struct phrases *phrases, uint64_t *seed, uint8_t *bytes)
{
	size_t size = 0;

	while (size < STREAM_SIZE) {
		uint64_t choice = random_below(seed, 100);
		size_t zeros = choice == 3 ? random_below(seed, 50) : 0;

		memset(bytes + size, 0, zeros);
		size += zeros;
		if (choice < 4)
			size += bytes_from_hex(phrases->sync, bytes + size);
		else if (choice < 10)
			bytes[size++] = random_next(seed);
		else
			size += bytes_from_hex(phrases->common[choice % 8], bytes + size);
	}
	return size - random_below(seed, 4);
}

/* The bulk parsers join atoms and addresses, so compare them taken apart. */
static void take_apart(element_list *elements, element_list *parts)
{
	array_for_each(element, elements) {
		struct element rest = *element;

		if (element->kind == ELEMENT_FLOW) {
			for (unsigned int i = 0; i < element->count; i++)
				assert_true(array_append(
					parts,
					(struct element){ .count = 1,
							  .atoms = BIT(element->atoms, i) }));
			rest.atoms = rest.count = 0;
		}
		if (rest.kind != ELEMENT_FLOW || rest.flags)
			assert_true(array_append(parts, rest));
	}
}

struct outcome {
	struct parser parser;
	element_list parts;
};

static void parse_in_pieces(const struct cst_unit *unit, const uint8_t *bytes, size_t size,
			    uint64_t *seed, size_t longest_piece, struct outcome *outcome)
{
	element_list elements = { 0 };
	struct flow_rules rules;

	parser_init(&outcome->parser, unit, &rules);
	for (size_t at = 0, piece; at < size; at += piece) {
		uint8_t *copy; /* of just this size, so that a sanitizer sees a read past it */

		piece = longest_piece < size ? 1 + random_below(seed, longest_piece) : size;
		piece = MIN(piece, size - at);
		copy = malloc(piece);
		assert_non_null(copy);
		assert_true(parser_feed(&outcome->parser, memcpy(copy, bytes + at, piece), piece,
					&elements));
		free(copy);
	}
	assert_true(parser_finish(&outcome->parser, &elements));
	outcome->parts.count = 0;
	take_apart(&elements, &outcome->parts);
	array_free(&elements);
}

static void check_splits(struct cst_unit unit, const struct phrases *phrases)
{
	static const size_t longest_pieces[] = { 1, 7, 200 };
	struct outcome whole = { 0 }, split = { 0 };
	uint8_t bytes[STREAM_SIZE + 100];
	uint64_t seed = unit.protocol;
	size_t total = 0;

	for (int round = 0; round < ROUNDS; round++) {
		size_t size = make_stream(phrases, &seed, bytes);

		parse_in_pieces(&unit, bytes, size, &seed, SIZE_MAX, &whole);
		total += whole.parts.count;
		for (size_t i = 0; i < COUNT_OF(longest_pieces); i++) {
			parse_in_pieces(&unit, bytes, size, &seed, longest_pieces[i], &split);
			assert_int_equal(split.parts.count, whole.parts.count);
			assert_memory_equal(split.parts.items, whole.parts.items,
					    whole.parts.count * sizeof(struct element));
			assert_memory_equal(&split.parser, &whole.parser, sizeof(whole.parser));
		}
	}
	assert_true(total > ROUNDS * STREAM_SIZE / 10);
	array_free(&whole.parts);
	array_free(&split.parts);
}

static void etm3_ignores_splits(UNUSED void **state)
{
	struct cst_unit with_data = ETM3(DATA_VALUES_AND_ADDRESSES);

	check_splits(ETM3(0), &etm3_phrases);
	check_splits(ETM3(CYCLE_ACCURATE), &etm3_phrases);
	with_data.registers[CST_ETMIDR] = CORTEX_M3_ETMIDR;
	check_splits(with_data, &etm3_phrases);
}

static void ptm_ignores_splits(UNUSED void **state)
{
	check_splits(PTM(0), &ptm_phrases);
	check_splits(PTM(CYCLE_ACCURATE), &ptm_phrases);
}

static void stm_ignores_splits(UNUSED void **state)
{
	check_splits((struct cst_unit){ .protocol = CST_PROTOCOL_STM }, &stm_phrases);
}

static void itm_ignores_splits(UNUSED void **state)
{
	struct cst_unit unit = { .protocol = CST_PROTOCOL_ITM };

	check_splits(unit, &itm_phrases);
	unit.registers[CST_ITMTCR] = 1;
	check_splits(unit, &itm_phrases);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(etm3_ignores_splits),
		cmocka_unit_test(ptm_ignores_splits),
		cmocka_unit_test(stm_ignores_splits),
		cmocka_unit_test(itm_ignores_splits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
