/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>
#include <json.h>

#include "decoder/output/escape.h"
#include "decoder/output/listing/block-texts.h"
#include "decoder/output/listing/fields.h"
#include "tests/unit.h"

static void numbers_read_as_printf_writes_them(UNUSED void **state)
{
	uint64_t seed = 1;

	for (int i = 0; i < 10000; i++) {
		uint64_t value = random_next(&seed) >> random_below(&seed, 64);
		const struct field time = { .type = FIELD_SECONDS, .value = value };
		char got[4 * DIGITS_ROOM], expected[sizeof(got)], *at;

		at = put_literal(put_hex(got, value), " ");
		at = put_literal(put_decimal(at, value), " ");
		*put_field_value(at, &time) = '\0';
		snprintf(expected, sizeof(expected),
			 "0x%" PRIx64 " %" PRIu64 " %" PRIu64 ".%09" PRIu64, value, value,
			 value / 1000000000, value % 1000000000);
		assert_string_equal(got, expected);
	}
}

static void any_bytes_make_a_json_string(UNUSED void **state)
{
	cleanup_writer struct writer writer = { 0 };
	struct json_tokener *tokener = json_tokener_new();
	uint64_t seed = 2;

	assert_int_equal(writer_init_memory(&writer, NULL), 0);
	/* The strict mode of json-c 0.18 refuses all but ASCII, so we look for controls ourselves.
	 */
	json_tokener_set_flags(tokener, JSON_TOKENER_VALIDATE_UTF8);
	for (int i = 0; i < 10000; i++) {
		uint64_t bytes[2] = { random_next(&seed), 0 };
		struct json_object *parsed;

		writer.at = writer.buffer;
		writer_json(&writer, (const char *)bytes);
		for (const char *at = writer.buffer; at < writer.at; at++)
			assert_true((unsigned char)*at >= ' ');
		parsed = json_tokener_parse_ex(tokener, writer.buffer, (int)writer_size(&writer));
		assert_true(json_object_is_type(parsed, json_type_string));
		json_object_put(parsed);
	}
	json_tokener_free(tokener);
}

static void a_block_keeps_a_text_for_each_address(UNUSED void **state)
{
	enum { BLOCKS = 50, PLACES = 4 };
	struct block_texts texts = { 0 };
	unsigned int made = 0;
	uint64_t seed = 3;

	assert_int_equal(block_texts_init(&texts, false, NULL), 0);
	for (int i = 0; i < 10000; i++) {
		uint32_t block = random_below(&seed, BLOCKS);
		uint64_t address = random_below(&seed, PLACES), contents[] = { block, address };
		const struct block_text *text =
			block_texts_latest(&texts, block, address)
				?: block_texts_recall(&texts, block, address);
		struct block_text fresh;

		if (text) {
			assert_memory_equal(block_text_bytes(&texts, text), contents,
					    sizeof(contents));
			continue;
		}
		fresh = block_texts_begin(&texts, address);
		writer_bytes(&texts.pool, contents, sizeof(contents));
		block_texts_end(&texts, &fresh);
		block_texts_keep(&texts, block, &fresh);
		made++;
	}
	assert_int_equal(made, BLOCKS * PLACES);
	block_texts_release(&texts);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_read_as_printf_writes_them),
		cmocka_unit_test(any_bytes_make_a_json_string),
		cmocka_unit_test(a_block_keeps_a_text_for_each_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
