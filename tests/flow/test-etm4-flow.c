/* SPDX-License-Identifier: Apache-2.0 */
/* From ETMv4 and ETE bytes to records: each rule of the follower, and its corners. */
#include <string.h>

#include "tests/flow/scenario.h"

enum { RETURN_STACK_ON = 1 << 12, HAS_Q_ELEMENTS = 3 << 15 };

static const uint32_t a64_code[] = {
	0xd503201f, /* 1000 nop */
	0x94000003, /* 1004 bl 1010 */
	0x54ffffc1, /* 1008 b.ne 1000 */
	0x14000000, /* 100c b 100c */
	0xd503201f, /* 1010 nop */
	0xd65f03c0, /* 1014 ret */
	0xd503201f, /* 1018 nop */
	0xd4000001, /* 101c svc #0 */
	0xd63f0020, /* 1020 blr x1 */
	0xd503201f, /* 1024 nop */
	0x00000000, /* 1028 udf #0 */
	0xd503201f, /* 102c nop */
};

static const uint16_t t32_code[] = {
	0xbf00, /* 1000 nop */
	0xf3af, 0x8000, /* 1002 nop.w */
	0x4770, /* 1006 bx lr */
};

#define ASYNC " 00 00 00 00 00 00 00 00 00 00 00 80 "
#define SYNC ASYNC "01 00 "
/* These take the word's index in the code. */
#define CONTEXT_AT(word) " 82 " #word " 08 00 00 30 "
#define START(word) SYNC "04 " CONTEXT_AT(word)
#define TO(word) " 95 " #word " "
#define IRQ(word) " 06 1d" TO(word)
#define E " f7 "
#define N " f6 "
#define COMMIT(count) "2d " #count " "
#define CANCEL(count) "2e " #count " "
#define MISPREDICT "30 "

static void check(const struct cst_unit *unit, struct memory memory, const char *hex,
		  const char *expected)
{
	struct cst_stream *stream = stream_of(unit, &memory);

	assert_scenario(stream, hex, expected);
	cst_stream_free(stream);
}

static void check_a64(enum cst_protocol protocol, uint32_t config, uint32_t max_speculation,
		      const char *hex, const char *expected)
{
	struct cst_unit unit;

	cst_unit_init(&unit, protocol);
	unit.registers[CST_TRCCONFIGR] |= config;
	unit.registers[CST_TRCIDR0] |= HAS_Q_ELEMENTS;
	unit.registers[CST_TRCIDR8] = max_speculation;
	check(&unit, (struct memory){ 0x1000, a64_code, sizeof(a64_code) }, hex, expected);
}

#define plain(...) check_a64(CST_PROTOCOL_ETM4, 0, 0, __VA_ARGS__)
#define with_return_stack(...) check_a64(CST_PROTOCOL_ETM4, RETURN_STACK_ON, 0, __VA_ARGS__)
#define ete(...) check_a64(CST_PROTOCOL_ETE, 0, 0, __VA_ARGS__)
#define speculative(...) check_a64(CST_PROTOCOL_ETE, 0, 4, __VA_ARGS__)

static void atoms_and_addresses_give_ranges(UNUSED void **state)
{
	plain(START(00) E E TO(02) N E, "1000-1008 1010-1018 1008-1010");
	plain(START(00) E TO(04) E TO(02) E, "1000-1008 1010-1018 1008-100c");
	plain(START(04) E "9a 04 08 00 00" E "91" E "9d 02 08 00 00 00 00 00 00" N,
	      "1010-1018 1010-1018 1010-1018 1008-100c");
}

static void an_exception_cuts_a_block(UNUSED void **state)
{
	plain(START(00) IRQ(01) TO(04) E, "1000-1004 irq@1004 1010-1018");
	plain(START(06) "06 05" TO(08), "1018-1020 call@1020");
	plain(START(09) "06 17" TO(0a), "1024-1028 instruction-fault@1028");
	plain(START(04) E "06 5c" TO(02), "1010-1018 irq@1008");
}

static void the_return_stack_supplies_targets(UNUSED void **state)
{
	with_return_stack(START(00) E E E E E N, "1000-1008 1010-1018 1008-100c 1000-1008 "
						 "1010-1018 1008-100c");
	/* An indirect call to the address on top of the stack pops it, and pushes its own. */
	with_return_stack(START(00) E E TO(08) E N IRQ(03) TO(04) E IRQ(0a),
			  "1000-1008 1010-1018 1020-1024 1008-100c irq@100c 1010-1018 1024-1028 "
			  "irq@1028");
}

static void two_exceptions_in_a_row_pop_once(UNUSED void **state)
{
	with_return_stack(START(00) E E TO(00) E E IRQ(02) IRQ(02) TO(04) E N,
			  "1000-1008 1010-1018 1000-1008 1010-1018 irq@1008 irq@1008 1010-1018 "
			  "1008-100c");
}

static void a_sync_just_before_a_return_keeps_its_target(UNUSED void **state)
{
	with_return_stack(START(00) E SYNC E N CONTEXT_AT(03) E, "1000-1008 1010-1018 1008-1010");
	with_return_stack(START(00) E SYNC CONTEXT_AT(04) E N, "1000-1008 1010-1018 unknown-path");
}

static void wrong_code_is_a_mismatch(UNUSED void **state)
{
	plain(START(00) N E TO(04) E, "image-mismatch 1010-1018");
	plain(START(00) E TO(02) N, "1000-1008 image-mismatch 1008-100c");
	plain(START(09) E, "1024-1028 image-mismatch");
	plain(START(00) IRQ(05), "image-mismatch irq@1014");
}

static void missing_code_still_shows_its_addresses(UNUSED void **state)
{
	plain(START(04) E TO(40) E E TO(50) E TO(02) N,
	      "1010-1018 no-image address=1140 1008-100c");
	plain(START(0b) E, "102c-1030 no-image");
}

static void damage_is_a_gap_until_the_next_sync(UNUSED void **state)
{
	plain(START(00) E "08" E E START(02) N, "1000-1008 bad-packet 1008-100c");
	plain(START(00) E "00 05" START(02) N, "1000-1008 overflow 1008-100c");
	plain(E TO(00) START(02) N "9a 00", "wrapped 1008-100c truncated");
	plain(START(04) E N IRQ(00), "1010-1018 unknown-path irq@1000");
}

static void time_and_cycles_keep_their_place(UNUSED void **state)
{
	plain(ASYNC "01 09 01 10 0e 05 04" CONTEXT_AT(00) E "11 02 81 01" E "02 05 71",
	      "cycles=15 1000-1008 cycles=11 time=81 1010-1018 time=85 event=1");
}

static void only_committed_steps_are_shown(UNUSED void **state)
{
	speculative(START(00) E E TO(02) N COMMIT(02), "1000-1008 1010-1018 address=1008");
	speculative(START(00) E E TO(06) "02 07" E CANCEL(02) E TO(02) N COMMIT(03),
		    "1000-1008 time=7 1010-1018 1008-100c");
	speculative(START(02) E E CANCEL(01) MISPREDICT E COMMIT(02), "1008-1010");
	speculative(START(03) E E E E E E "00 03", "100c-1010 100c-1010");
	speculative(START(03) E CANCEL(02), "address=100c bad-packet");
}

static void a_sync_inside_speculation_keeps_the_open_steps(UNUSED void **state)
{
	speculative(START(00) E ASYNC "01 04 01" CONTEXT_AT(04) E COMMIT(02),
		    "1000-1008 1010-1018");
	/* Two steps came before the trace began, and the commit counts them. */
	speculative(ASYNC "01 04 02" CONTEXT_AT(00) E E COMMIT(03), "1000-1008");
}

static void q_elements_give_what_is_certain(UNUSED void **state)
{
	plain(START(00) "a5 04 02" E, "1000-1008 1010-1018");
	plain(START(00) "a5 02 04" N, "address=1000 unknown-path 1008-100c");
	plain(START(00) "af" TO(02) N, "address=1000 unknown-path 1008-100c");
}

static void ete_has_source_addresses_and_markers(UNUSED void **state)
{
	ete(START(02) "b4 03" E, "1008-1010 100c-1010");
	ete(START(02) "b4 05", "1008-100c image-mismatch");
	ete(START(00) "0a" E "0b 88 09 01 2a 00 00 00 00 00 00 00",
	    "transaction=0 1000-1008 transaction=1 marker trcit=2a");
}

static void check_m_profile(const char *hex, const char *expected)
{
	struct cst_unit unit;

	cst_unit_init(&unit, CST_PROTOCOL_ETM4);
	unit.registers[CST_TRCIDR2] = 4;
	check(&unit, (struct memory){ 0x1000, t32_code, sizeof(t32_code) }, hex, expected);
}

static void m_profile_exceptions_return_and_chain(UNUSED void **state)
{
#define T32_START SYNC "04 9b 00 10 00 00 "
	check_m_profile(T32_START E "07 96 01" E, "1000-1008 return 1002-1008");
	check_m_profile(T32_START E "07 06 1f 9b 7f ff ff ff 9b 03 10 00 00" E,
			"1000-1008 return systick@fffffffe 1006-1008");
	check_m_profile(T32_START "06 1f 96 02", "1000-1006 systick@1004");
}

static void forgotten_code_is_read_again(UNUSED void **state)
{
	uint32_t code[COUNT_OF(a64_code)];
	struct memory memory = { 0x1000, memcpy(code, a64_code, sizeof(code)), sizeof(code) };
	struct cst_stream *stream;
	struct cst_unit unit;

	cst_unit_init(&unit, CST_PROTOCOL_ETM4);
	stream = stream_of(&unit, &memory);
	assert_scenario(stream, START(00) E E, "1000-1008 1010-1018");
	code[4] = code[5];
	cst_stream_forget(stream, 0x1018, 0x100);
	assert_scenario(stream, START(00) E E, "1000-1008 1010-1018");
	cst_stream_forget(stream, 0x1013, 1);
	assert_scenario(stream, START(00) E E, "1000-1008 1010-1014");
	cst_stream_free(stream);
}

static size_t read_nops(UNUSED void *context, UNUSED const struct cst_core_state *state,
			UNUSED uint64_t address, void *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += 4)
		memcpy((char *)bytes + at, &a64_code[0], 4);
	return size;
}

static void limits_end_a_walk_and_refuse_a_unit(UNUSED void **state)
{
	struct cst_unit unit;
	struct cst_stream_options options = { sizeof(options), &unit, CST_FRAMING_NONE, read_nops,
					      NULL };
	struct cst_error *error = NULL;
	struct cst_stream *stream;

	cst_unit_init(&unit, CST_PROTOCOL_ETE);
	stream = cst_stream_new(&options, NULL);
	assert_scenario(stream, START(00) E, "1000-401100 image-mismatch");
	cst_stream_free(stream);

	unit.registers[CST_TRCIDR8] = 1025;
	assert_null(cst_stream_new(&options, &error));
	assert_int_equal(cst_error_code(error), CST_ERROR_LIMIT);
	cst_error_free(error);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(atoms_and_addresses_give_ranges),
		cmocka_unit_test(an_exception_cuts_a_block),
		cmocka_unit_test(the_return_stack_supplies_targets),
		cmocka_unit_test(two_exceptions_in_a_row_pop_once),
		cmocka_unit_test(a_sync_just_before_a_return_keeps_its_target),
		cmocka_unit_test(wrong_code_is_a_mismatch),
		cmocka_unit_test(missing_code_still_shows_its_addresses),
		cmocka_unit_test(damage_is_a_gap_until_the_next_sync),
		cmocka_unit_test(time_and_cycles_keep_their_place),
		cmocka_unit_test(only_committed_steps_are_shown),
		cmocka_unit_test(a_sync_inside_speculation_keeps_the_open_steps),
		cmocka_unit_test(q_elements_give_what_is_certain),
		cmocka_unit_test(ete_has_source_addresses_and_markers),
		cmocka_unit_test(m_profile_exceptions_return_and_chain),
		cmocka_unit_test(forgotten_code_is_read_again),
		cmocka_unit_test(limits_end_a_walk_and_refuse_a_unit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
