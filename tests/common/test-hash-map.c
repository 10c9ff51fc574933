/* SPDX-License-Identifier: Apache-2.0 */
#include "common/util/hash-map.h"
#include "tests/unit.h"

static void agrees_with_a_plain_array(UNUSED void **state)
{
	uint64_t expected[500] = { 0 }, seed = 1, present = 0;
	struct hash_map map = { 0 };

	for (uint64_t step = 1; step < 20000; step++) {
		uint64_t key = random_below(&seed, COUNT_OF(expected));
		const struct hash_entry *entry = hash_map_find(&map, key / 7, key % 7);

		assert_int_equal(entry ? entry->number : 0, expected[key]);
		present -= expected[key] != 0;
		expected[key] = random_below(&seed, 2) ? step : 0;
		present += expected[key] != 0;
		if (expected[key])
			hash_map_put(&map, key / 7, key % 7)->number = step;
		else
			hash_map_remove(&map, key / 7, key % 7);
		assert_int_equal(map.count, present);
	}
	hash_map_free(&map);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(agrees_with_a_plain_array) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
