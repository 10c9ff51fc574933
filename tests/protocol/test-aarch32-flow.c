/* SPDX-License-Identifier: Apache-2.0 */
/* From ETMv3 and PTM bytes to records, through the stream API. */
#include "tests/flow/scenario.h"
#include "tests/protocol/script.h"

enum { CODE_START = 0x1000 };

/* clang-format off */
static const char code[] =
	"00 f0 20 e3 " /* 1000 nop */
	"01 00 00 eb " /* 1004 bl 1010 */
	"fc ff ff 1a " /* 1008 bne 1000 */
	"fe ff ff ea " /* 100c b 100c */
	"00 f0 20 e3 " /* 1010 nop */
	"1e ff 2f e1 " /* 1014 bx lr */
	"04 f0 5e e2 " /* 1018 subs pc, lr, #4 */
	"5f f0 7f f5 " /* 101c dmb */
	"ff ff ff fa " /* 1020 blx 1024 */
	"08 bf "       /* 1024 it eq */
	"f7 46 "       /* 1026 moveq pc, lr */
	"af f3 00 80 " /* 1028 nop.w */
	"00 df "       /* 102c svc #0 */
	"70 47 "       /* 102e bx lr */
	"00 bf "       /* 1030 nop */
	"0f f0 03 c8 " /* 1032 le lr, 1030 */
	"fe e7";       /* 1036 b 1036 */
/* clang-format on */

#define ETM3_AT(low) A_SYNC_BYTES " 08 01 " low " 10 00 00 "
#define PTM_AT(low) A_SYNC_BYTES " 08 " low " 10 00 00 01 "
/* Branch packets that say "exception", to 0x1018. */
#define PTM_IRQ "8d 50 1c "
#define PTM_FIQ "8d 50 1e "
#define ETM3_IRQ_THAT_CANCELS "8d 90 80 80 48 3c "

static void assert_flow(struct cst_unit unit, const char *hex, const char *expected)
{
	uint8_t bytes[sizeof(code)];
	struct memory memory = { CODE_START, bytes, bytes_from_hex(code, bytes) };
	struct cst_stream *stream = stream_of(&unit, &memory);

	assert_scenario(stream, hex, expected);
	cst_stream_free(stream);
}

static struct cst_unit cortex_m(void)
{
	struct cst_unit unit = ETM3(0);

	unit.registers[CST_ETMIDR] = CORTEX_M3_ETMIDR;
	return unit;
}

static void etm3_steps_one_instruction_for_each_atom(UNUSED void **state)
{
	assert_flow(ETM3(0), ETM3_AT("00") "90 05 c0 84", "1000-1008 1010-1018 1008-1010");
}

static void etm3_drops_the_instruction_that_an_exception_cancels(UNUSED void **state)
{
	assert_flow(ETM3(0), ETM3_AT("00") "88 " ETM3_IRQ_THAT_CANCELS "84 03 84",
		    "1000-1004 irq@1004 1018-101c 1004-1008");
}

static void a_cycle_count_can_come_first(UNUSED void **state)
{
	assert_flow(ETM3(CYCLE_ACCURATE), A_SYNC_BYTES " 04 07 08 01 00 10 00 00 88 a4",
		    "cycles=7 1000-1008 cycles=2 cycles=2");
	assert_flow(PTM(CYCLE_ACCURATE), A_SYNC_BYTES " 08 00 10 00 00 21 1c 94",
		    "cycles=7 1000-1008 cycles=5");
}

static void idle_cycles_go_to_the_instruction_that_ends_them(UNUSED void **state)
{
	assert_flow(ETM3(CYCLE_ACCURATE), ETM3_AT("00") "bc bc 84 a4 92 92 a0 42 01 a0",
		    "1000-1004 cycles=11 1004-1008 cycles=2 1010-1014 cycles=1 time=1 cycles=1");
}

static void a_branch_in_an_it_block_may_fail(UNUSED void **state)
{
	assert_flow(ETM3(0), ETM3_AT("25") "c4 84", "1024-102c");
	assert_flow(PTM(0), PTM_AT("25") "8c", "1024-1030");
	assert_flow(PTM(0), PTM_AT("27") "8c", "1026-1030");
}

static void an_unconditional_branch_that_fails_is_a_wrong_image(UNUSED void **state)
{
	assert_flow(ETM3(0), ETM3_AT("00") "c4 84", "1000-1004 image-mismatch");
	assert_flow(PTM(0), PTM_AT("00") "86 84", "image-mismatch");
}

static void ptm_barriers_are_waypoints_only_if_the_unit_says_so(UNUSED void **state)
{
	struct cst_unit unit = PTM(0);

	assert_flow(unit, PTM_AT("1c") "8a", "101c-1028");
	unit.registers[CST_ETMCCER] |= 1 << 24;
	assert_flow(unit, PTM_AT("1c") "88", "101c-1024");
}

static void ptm_returns_by_its_stack(UNUSED void **state)
{
	assert_flow(PTM(RETURN_STACK), PTM_AT("00") "92", "1000-1008 1010-1018 1008-100c");
	assert_flow(PTM(0), PTM_AT("00") "92", "1000-1008 1010-1018 unknown-path");
}

static void two_exceptions_in_a_row_pop_the_return_stack_once(UNUSED void **state)
{
	assert_flow(PTM(RETURN_STACK), PTM_AT("00") "88 " PTM_IRQ PTM_FIQ "0d 05 86",
		    "1000-1008 1010-1018 irq@1008 fiq@1018 1018-101c 1018-101c 1008-100c");
	assert_flow(PTM(RETURN_STACK), PTM_AT("00") "84 " PTM_IRQ PTM_FIQ "0d 09 8a",
		    "1000-1008 irq@1010 fiq@1018 1018-101c 1018-101c 1010-1018 1008-100c");
}

static void a_periodic_sync_empties_the_return_stack(UNUSED void **state)
{
	assert_flow(PTM(RETURN_STACK), PTM_AT("00") "88 " PTM_AT("08") "86",
		    "1000-1008 1010-1018 1008-100c");
	assert_flow(PTM(RETURN_STACK), PTM_AT("00") "84 " PTM_AT("10") "05 86",
		    "1000-1008 1010-1018 1008-100c");
	assert_flow(PTM(RETURN_STACK), PTM_AT("00") "84 " PTM_AT("10") "8a",
		    "1000-1008 1010-1018 unknown-path");
}

static void a_waypoint_update_runs_up_to_an_exception(UNUSED void **state)
{
	assert_flow(PTM(0), PTM_AT("29") "72 29 8d 90 80 80 48 1c 84",
		    "1028-102c irq@102c 1018-101c");
}

static void an_m_profile_handler_returns_with_an_ordinary_branch(UNUSED void **state)
{
	assert_flow(cortex_m(), ETM3_AT("29") "88 af 60 16 84 76 31 84",
		    "1028-102e svc@102e 102e-1030 return 1030-1032");
}

static void tail_chaining_cancels_the_return_and_not_the_branch(UNUSED void **state)
{
	assert_flow(cortex_m(), ETM3_AT("2f") "84 76 b1 60 3c 84", "102e-1030 pendsv@0 1030-1032");
}

static void a_loop_end_branches_until_it_falls_through(UNUSED void **state)
{
	assert_flow(cortex_m(), ETM3_AT("31") "cc 84", "1030-1036 1030-1038");
}

static void lost_trace_shows_and_decoding_goes_on(UNUSED void **state)
{
	assert_flow(ETM3(0),
		    "84 " ETM3_AT("00") "84 08 41 10 10 00 00 84 2e 84 " ETM3_AT("08") "84 81",
		    "wrapped 1000-1004 overflow 1010-1014 bad-packet 1008-100c truncated");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(etm3_steps_one_instruction_for_each_atom),
		cmocka_unit_test(etm3_drops_the_instruction_that_an_exception_cancels),
		cmocka_unit_test(a_cycle_count_can_come_first),
		cmocka_unit_test(idle_cycles_go_to_the_instruction_that_ends_them),
		cmocka_unit_test(a_branch_in_an_it_block_may_fail),
		cmocka_unit_test(an_unconditional_branch_that_fails_is_a_wrong_image),
		cmocka_unit_test(ptm_barriers_are_waypoints_only_if_the_unit_says_so),
		cmocka_unit_test(ptm_returns_by_its_stack),
		cmocka_unit_test(two_exceptions_in_a_row_pop_the_return_stack_once),
		cmocka_unit_test(a_periodic_sync_empties_the_return_stack),
		cmocka_unit_test(a_waypoint_update_runs_up_to_an_exception),
		cmocka_unit_test(an_m_profile_handler_returns_with_an_ordinary_branch),
		cmocka_unit_test(tail_chaining_cancels_the_return_and_not_the_branch),
		cmocka_unit_test(a_loop_end_branches_until_it_falls_through),
		cmocka_unit_test(lost_trace_shows_and_decoding_goes_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
