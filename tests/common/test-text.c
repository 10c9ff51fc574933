/* SPDX-License-Identifier: Apache-2.0 */
#include "common/util/text.h"
#include "tests/unit.h"

#define assert_reads(parse, text, expected)                                                        \
	do {                                                                                       \
		uint64_t value_;                                                                   \
		assert_true(parse(text, &value_));                                                 \
		assert_int_equal(value_, expected);                                                \
	} while (0)

static void reads_values_with_units(UNUSED void **state)
{
	assert_reads(text_to_number, "010", 10);
	assert_reads(text_to_number, "0X1f", 31);
	assert_reads(text_to_size, "4096", 4096);
	assert_reads(text_to_size, "1.5M", 3 << 19);
	assert_reads(text_to_size, "16 MiB", 16 << 20);
	assert_reads(text_to_duration, "2ms", 2000000);
	assert_reads(text_to_duration, "0.1", 100000000);
}

static void refuses_what_is_no_value(UNUSED void **state)
{
	static const char *const texts[] = { "",	 "-1",	  "1x",
					     "k",	 "1 k b", "99999999999999999999",
					     "20000000T" };
	uint64_t value;

	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		assert_false(text_to_number(texts[i], &value));
		assert_false(text_to_size(texts[i], &value));
		assert_false(text_to_duration(texts[i], &value));
	}
}

static void suggests_only_near_words(UNUSED void **state)
{
	struct suggestion near = { .typed = "decdoe" }, far = { .typed = "xyz" };

	suggestion_offer(&near, "record");
	suggestion_offer(&near, "decode");
	suggestion_offer(&far, "info");
	assert_string_equal(near.best, "decode");
	assert_null(far.best);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_values_with_units),
		cmocka_unit_test(refuses_what_is_no_value),
		cmocka_unit_test(suggests_only_near_words),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
