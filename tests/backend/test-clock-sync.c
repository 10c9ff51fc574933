/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/backend/clock-sync.h"

#include "daemon/hw/clock.h"
#include "tests/unit.h"

/* A 50 MHz counter that was started long before the kernel's clock. */
static uint64_t ticks_at(uint64_t time_ns)
{
	return (1ULL << 50) + time_ns / 20;
}

static struct clock_reading reading_at(uint64_t time_ns)
{
	struct clock_reading reading = { .count = SYNC_THREADS };

	for (size_t i = 0; i < SYNC_THREADS; i++, time_ns += 100 * MICROSECOND)
		reading.points[i] = (struct clock_point){ time_ns, ticks_at(time_ns) };
	return reading;
}

static void interrupted_sync_threads_do_not_move_the_line(UNUSED void **state)
{
	struct clock_reading first = reading_at(SECOND), second = reading_at(86400 * SECOND);
	struct trace_clock clock;

	first.points[0].ticks += 50000;
	second.points[0].ticks -= 70000;
	second.points[3].ticks += 9000;
	clock = clock_sync(&first, &second);
	assert_true(clock.is_known);
	assert_in_range(trace_clock_to_ns(&clock, ticks_at(5000 * SECOND)), 5000 * SECOND - 100,
			5000 * SECOND + 100);
}

static void a_counter_that_stood_still_meanwhile_gives_no_clock(UNUSED void **state)
{
	struct clock_reading first = reading_at(SECOND), second = reading_at(2 * SECOND);

	for (size_t i = 0; i < SYNC_THREADS; i++)
		second.points[i].time_ns += SECOND;
	assert_false(clock_sync(&first, &second).is_known);
}

static void too_few_points_or_a_reset_counter_give_no_clock(UNUSED void **state)
{
	struct clock_reading first = reading_at(SECOND), second = reading_at(2 * SECOND);

	assert_false(clock_sync(&second, &first).is_known);
	second.count = 2;
	assert_false(clock_sync(&first, &second).is_known);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(interrupted_sync_threads_do_not_move_the_line),
		cmocka_unit_test(a_counter_that_stood_still_meanwhile_gives_no_clock),
		cmocka_unit_test(too_few_points_or_a_reset_counter_give_no_clock),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
