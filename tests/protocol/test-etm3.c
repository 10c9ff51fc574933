/* SPDX-License-Identifier: Apache-2.0 */
/* The packets of ETMv3 and PTM. A row that expects NULL only sets the thread context. */
#include "tests/protocol/script.h"

/* Both at 0x80001000, in Arm code. */
#define ETM3_START A_SYNC_BYTES " 08 21 00 10 00 80"
#define PTM_START A_SYNC_BYTES " 08 00 10 00 80 01"

static void etm3_p_headers_give_an_atom_for_each_instruction(UNUSED void **state)
{
	assert_script(ETM3(0), { ETM3_START, NULL }, { "8c", "p-header atoms=EEE" },
		      { "c0", "p-header atoms=N" }, { "fc", "p-header atoms=EEEEEEEEEEEEEEEN" },
		      { "86", "p-header atoms=EN" }, { "8a", "p-header atoms=NE" },
		      { "80", "p-header" });
}

static void etm3_cycle_accurate_p_headers_count_cycles(UNUSED void **state)
{
	assert_script(ETM3(CYCLE_ACCURATE), { ETM3_START, NULL },
		      { "c8", "p-header atoms=EEN cycles=3" },
		      { "8e", "p-header atoms=NN cycles=1" }, { "bc", "p-header cycles=8" },
		      { "e4", "p-header atoms=E cycles=2" }, { "96", "p-header atoms=N" },
		      { "04 ff ff ff ff 0f", "cycle-count cycles=4294967295" },
		      { "04 00", "cycle-count cycles=unknown" });
}

static void etm3_branches_replace_the_low_bits(UNUSED void **state)
{
	assert_script(ETM3(0), { ETM3_START, NULL }, { "7f", "branch address=0x800010fc" },
		      { "81 41", "branch address=0x80004100" },
		      { "83 80 80 80 1c", "branch address=0xc0000002 isa=t32" },
		      { "7f", "branch address=0xc000007e isa=t32" },
		      { "83 80 80 80 21", "branch address=0x8000001 isa=other" });
}

static void etm3_i_syncs_give_the_reason_and_the_context(UNUSED void **state)
{
	assert_script(
		ETM3(FOUR_BYTE_CONTEXT_ID | CYCLE_ACCURATE), { A_SYNC_BYTES, "a-sync" },
		{ "03", "branch" },
		{ "08 78 56 34 12 09 01 20 00 00",
		  "i-sync security=non-secure context-id=0x12345678 address=0x2000 isa=t32" },
		{ "70 85 01 01 00 00 00 23 00 30 00 00",
		  "i-sync-cycles trace-on cycles=133 el=2 security=secure context-id=0x1 "
		  "address=0x3000" },
		{ "08 01 00 00 00 41 00 30 00 00",
		  "i-sync gap=overflow trace-on security=secure context-id=0x1 address=0x3000" },
		{ "08 01 00 00 00 81 00 30 00 00 05",
		  "i-sync security=secure context-id=0x1 address=0x3008" },
		{ "6e 02 00 00 00", "context-id security=secure context-id=0x2" },
		{ "3c 07", "vmid security=secure vmid=0x7" });
}

static void etm3_exceptions_can_cancel_the_last_instruction(UNUSED void **state)
{
	assert_script(
		ETM3(0), { ETM3_START " 84", NULL },
		{ "8d 80 80 80 48 3d", "branch-exception cancel=1 exception=irq number=14 "
				       "security=non-secure address=0x18" },
		{ "84", NULL },
		{ "85 80 80 80 48 14",
		  "branch-exception exception=svc number=10 security=secure address=0x8" },
		{ "84", NULL },
		{ "8f 80 80 80 e8", "branch-exception cancel=1 exception=fiq number=15 "
				    "security=secure address=0x1c" },
		{ "89 80 80 80 80",
		  "branch-exception exception=data-abort number=12 security=secure address=0x10" },
		{ "81 80 80 80 48 01", "branch-exception security=non-secure address=0x0" });
}

static void a_cortex_m_is_known_by_its_id_register(UNUSED void **state)
{
	struct cst_unit unit = ETM3(0);

	unit.registers[CST_ETMIDR] = CORTEX_M3_ETMIDR;
	assert_script(unit, { A_SYNC_BYTES " 08 21 01 10 00 00", NULL },
		      { "81 42 1e", "branch-exception exception=systick number=15 security=secure "
				    "address=0x100 isa=t32" },
		      { "81 43 90 81 40", "branch-exception exception=irq number=24 "
					  "security=secure address=0x180 isa=t32" },
		      { "76", "exception-return" });
}

static void timestamps_replace_the_low_bits_in_binary_or_gray_code(UNUSED void **state)
{
	struct cst_unit gray = ETM3(0);

	assert_script(ETM3(0), { ETM3_START, NULL },
		      { "42 80 80 80 80 80 80 80 80 ff", "timestamp timestamp=0xff00000000000000" },
		      { "46 85 01", "timestamp timestamp=0xff00000000000085" });
	gray.registers[CST_ETMCCER] &= ~BINARY_WIDE_TIMESTAMPS;
	assert_script(gray, { ETM3_START, NULL },
		      { "42 80 80 80 80 80 80 20", "timestamp timestamp=0xffffffffffff" },
		      { "42 01", "timestamp timestamp=0xfffffffffffe" });
}

static void etm3_data_packets_are_stepped_over(UNUSED void **state)
{
	assert_script(ETM3(DATA_VALUES_AND_ADDRESSES), { ETM3_START, NULL },
		      { "2e 81 01 78 56 34 12", "data value=0x12345678" },
		      { "74 05", "data-placeholder" }, { "24 aa", "late-data value=0xaa" },
		      { "7a 05", "value-not-traced" }, { "50 62", "store-failed; data-suppressed" },
		      { "84", "p-header atoms=E" });
}

static void a_bad_packet_loses_trace_until_the_next_sync(UNUSED void **state)
{
	assert_script(ETM3(0), { "84", "unsynchronised" }, { ETM3_START, NULL },
		      { "2e", "bad-packet gap=bad-packet" }, { "84", "unsynchronised" },
		      { "00 " A_SYNC_BYTES, "padding; a-sync" },
		      { "0c 66", "trigger events=0x1; ignore" },
		      { "00 00 84", "bad-packet gap=bad-packet; unsynchronised" });
}

static void a_sync_outlives_a_packet_that_swallows_its_start(UNUSED void **state)
{
	assert_script(ETM3(0), { "00 80 0c", "unsynchronised; unsynchronised" },
		      { ETM3_START, NULL }, { "3c 00", NULL },
		      { "00 00 00 00 80 0c", "bad-packet gap=bad-packet; trigger events=0x1" });
}

static void ptm_atoms_come_oldest_first(UNUSED void **state)
{
	assert_script(PTM(0), { PTM_START, "a-sync; i-sync security=secure address=0x80001000" },
		      { "84", "atom atoms=E" }, { "86", "atom atoms=N" }, { "8a", "atom atoms=EN" },
		      { "98", "atom atoms=NEE" }, { "c6", "atom atoms=EEENN" },
		      { "82", "bad-packet gap=bad-packet" });
}

static void a_ptm_branch_implies_an_atom_and_an_exception_does_not(UNUSED void **state)
{
	assert_script(
		PTM(0), { PTM_START, NULL }, { "81 21", "branch atoms=E address=0x80002100" },
		{ "72 09", "waypoint-update address=0x80002110" },
		{ "8d 40 1c",
		  "branch-exception exception=irq number=14 security=secure address=0x80000018" },
		{ "83 80 80 80 50 01",
		  "branch-exception atoms=E security=non-secure address=0x2 isa=t32" },
		{ "8b 80 80 80 48 87 20", "branch-exception exception=hyp number=3 el=2 "
					  "security=non-secure address=0x14" });
}

static void cycle_accurate_ptm_counts_in_every_packet(UNUSED void **state)
{
	assert_script(PTM(CYCLE_ACCURATE), { PTM_START, NULL }, { "94", "atom atoms=E cycles=5" },
		      { "de 01", "atom atoms=N cycles=23" },
		      { "fc ff ff ff 7f", "atom atoms=E cycles=unknown" },
		      { "05 08", "branch atoms=E address=0x80001008 cycles=2" },
		      { "42 05 0c", "timestamp timestamp=0x5 cycles=3" },
		      { "08 01 20 00 00 21 4c 03",
			"i-sync trace-on cycles=51 security=secure address=0x2000 isa=t32" });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(etm3_p_headers_give_an_atom_for_each_instruction),
		cmocka_unit_test(etm3_cycle_accurate_p_headers_count_cycles),
		cmocka_unit_test(etm3_branches_replace_the_low_bits),
		cmocka_unit_test(etm3_i_syncs_give_the_reason_and_the_context),
		cmocka_unit_test(etm3_exceptions_can_cancel_the_last_instruction),
		cmocka_unit_test(a_cortex_m_is_known_by_its_id_register),
		cmocka_unit_test(timestamps_replace_the_low_bits_in_binary_or_gray_code),
		cmocka_unit_test(etm3_data_packets_are_stepped_over),
		cmocka_unit_test(a_bad_packet_loses_trace_until_the_next_sync),
		cmocka_unit_test(a_sync_outlives_a_packet_that_swallows_its_start),
		cmocka_unit_test(ptm_atoms_come_oldest_first),
		cmocka_unit_test(a_ptm_branch_implies_an_atom_and_an_exception_does_not),
		cmocka_unit_test(cycle_accurate_ptm_counts_in_every_packet),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
