/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/debuginfo/source-lines.h"
#include "decoder/debuginfo/spans.h"
#include "tests/unit.h"

#define SPACE 256

/* Adds spans that nest inside this one, and paints each address with its innermost. */
static void add_nested(span_table *spans, uint32_t *owners, uint64_t low, uint64_t high,
		       unsigned int depth, uint64_t *seed)
{
	while (depth && low < high) {
		uint64_t end = low + 1 + random_below(seed, high - low);
		uint32_t value = spans->count;

		if (random_below(seed, 3)) {
			assert_true(array_append(
				spans, (struct address_span){ low, end, value, NO_SPAN }));
			for (uint64_t address = low; address < end; address++)
				owners[address] = value;
			add_nested(spans, owners, low, end, depth - 1, seed);
		}
		low = end;
	}
}

static void the_innermost_span_is_found(UNUSED void **state)
{
	for (uint64_t round = 0, seed = 1; round < 200; round++) {
		span_table spans = { 0 };
		uint32_t owners[SPACE];

		memset(owners, 0xff, sizeof(owners));
		add_nested(&spans, owners, 1, SPACE - 1, 4, &seed);
		spans_index(&spans);
		for (uint64_t address = 0; address < SPACE; address++)
			assert_int_equal(spans_find(&spans, address), owners[address]);
		array_free(&spans);
	}
}

static void paths_are_joined_and_simplified(UNUSED void **state)
{
	static const char *const cases[][3] = {
		{ "/build/x", "../src/./a.c", "/build/src/a.c" },
		{ "/build", "/usr//include/a.h", "/usr/include/a.h" },
		{ ".", "../../a/b/../c.c", "../../a/c.c" },
		{ NULL, "a.c", "a.c" },
	};
	struct cst_lines *lines = cst_lines_new(NULL);

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const char *path = source_lines_path(lines, cases[i][0], cases[i][1]);

		assert_string_equal(path, cases[i][2]);
		assert_ptr_equal(path, source_lines_path(lines, NULL, cases[i][2]));
	}
	cst_lines_free(lines);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_innermost_span_is_found),
		cmocka_unit_test(paths_are_joined_and_simplified),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
