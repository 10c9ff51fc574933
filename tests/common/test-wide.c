/* SPDX-License-Identifier: Apache-2.0 */
/* The answers were worked out with Python's unbounded integers. */
#include "common/util/wide.h"

#include "tests/unit.h"

static void products_keep_their_high_bits(UNUSED void **state)
{
	static const uint64_t cases[][4] = {
		{ 3, 5, 0, 15 },
		{ 0xffffffffffffffff, 0xffffffffffffffff, 0, 1 },
		{ 0xffffffffffffffff, 0xffffffffffffffff, 63, 0xfffffffffffffffc },
		{ 0xffffffffffffffff, 0xffffffffffffffff, 1, 0 },
		{ 0x100000000, 0x100000000, 1, 0x8000000000000000 },
		{ 0x91b7584a2265b1f5, 0xcd613e30d8f16adf, 17, 0x8b991b8a3f52a8f5 },
		{ 0x1027c4d1c386bbc4, 0x1e2feb89414c343c, 32, 0xe2807a8f50ab6671 },
		{ 0xc2ce6f447ed4d57b, 0x78e510617311d8a3, 48, 0x1348b275f9e15adc },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_int_equal(multiply_and_shift(cases[i][0], cases[i][1], cases[i][2]),
				 cases[i][3]);
}

static void dividends_keep_their_high_bits(UNUSED void **state)
{
	static const uint64_t cases[][4] = {
		{ 7, 0, 2, 3 },
		{ 1, 63, 3, 0x2aaaaaaaaaaaaaaa },
		{ 0xfffffffffffffffe, 63, 0xffffffffffffffff, 0x7fffffffffffffff },
		{ 0x8000000000000000, 32, 0x8000000000000001, 0xffffffff },
		{ 0x48c27395000, 32, 0x1cbe991a14, 0x288000061e },
		{ 0x612e7696a6cecc1b, 40, 0xd6fec9e9c616, 0x73b76157d37e5a },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_int_equal(shift_and_divide(cases[i][0], cases[i][1], cases[i][2]),
				 cases[i][3]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(products_keep_their_high_bits),
		cmocka_unit_test(dividends_keep_their_high_bits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
