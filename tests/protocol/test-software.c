/* SPDX-License-Identifier: Apache-2.0 */
/* The packets of STM and ITM. A row that expects NULL only sets the thread context. */
#include "tests/protocol/script.h"

/* STM sends the low nibble of a byte first, and the high nibble of a value. */
#define STM_SYNC "ff ff ff ff ff ff ff ff ff ff 0f"
#define STM_START STM_SYNC " 0f 30"

static struct cst_unit stm(void)
{
	struct cst_unit unit;

	cst_unit_init(&unit, CST_PROTOCOL_STM);
	return unit;
}

static struct cst_unit itm(uint32_t control)
{
	return (struct cst_unit){ .protocol = CST_PROTOCOL_ITM, .registers[CST_ITMTCR] = control };
}

enum { ITM_WITHOUT_SYNCS = 0x1, ITM_WITH_SYNCS = 0x5, ITM_DIVIDES_BY_16 = 2 << 8 };

static void stm_data_goes_to_the_last_master_and_channel(UNUSED void **state)
{
	assert_script(stm(), { STM_START, "a-sync; version version=0x3" },
		      { "41 01", "m8 master=0x41; null" }, { "3f 21 43", "c16 channel=0x1234" },
		      { "a3 0b", "c8 channel=0x12ab; null" },
		      { "7c", "d4 master=0x41 channel=0x12ab value=0x7" },
		      { "14 52 43 65", "d8 master=0x41 channel=0x12ab value=0x12; d16 master=0x41 "
				       "channel=0x12ab value=0x3456" },
		      { "1f 10 20", "m16 master=0x102" },
		      { "bf 10 32 54 76 98 ba dc fe",
			"d64m master=0x102 channel=0x0 value=0x123456789abcdef marked" },
		      { "ef", "flag master=0x102 channel=0x0" });
}

static void stm_timestamps_replace_the_low_nibbles(UNUSED void **state)
{
	assert_script(
		stm(), { STM_START, NULL },
		{ "ee 21 43 65 87 09 00 00 00",
		  "flag-ts channel=0x0 timestamp=0x1234567890000000" },
		{ "58 2a cb", "d8mts channel=0x0 value=0x5a marked timestamp=0x12345678900000bc" },
		{ "0f 01", "null-ts timestamp=0x12345678900000bc" });
	assert_script(stm(), { STM_SYNC " 0f 40", "a-sync; version version=0x4" },
		      { "2e 08", "flag-ts channel=0x0 timestamp=0xff" });
}

static void stm_reports_triggers_frequencies_and_lost_writes(UNUSED void **state)
{
	assert_script(stm(), { STM_START " 41 01", NULL },
		      { "0f 06 03", "trig master=0x41 value=0x3; null" },
		      { "0f 08 f5 e5 01 00", "freq master=0x41 value=0x5f5e100; null" },
		      { "02 00", "merr master=0x41 value=0x0 gap=overflow; null" },
		      { "2f 00", "gerr value=0x0 gap=overflow" });
}

static void an_stm_sync_can_start_in_the_middle_of_a_byte(UNUSED void **state)
{
	assert_script(stm(), { STM_START, NULL },
		      { "0f 02", "bad-packet gap=bad-packet; unsynchronised" },
		      { "f1 ff ff ff ff ff ff ff ff ff ff f0 00 03",
			"unsynchronised; a-sync; version version=0x3; null" });
}

static void a_sync_outlives_a_packet_that_swallows_its_start(UNUSED void **state)
{
	assert_script(stm(), { STM_START, NULL }, { "50 ff ff", NULL },
		      { "ff ff ff ff ff ff ff ff 0f", "a-sync gap=bad-packet" },
		      { "0f 30", "version version=0x3" });
	assert_script(
		itm(ITM_WITH_SYNCS), { A_SYNC_BYTES " 03 00 00 00 00", NULL },
		{ "00 80 01 41", "bad-packet gap=bad-packet; stimulus channel=0x0 value=0x41" });
}

static void itm_stimulus_ports_come_in_pages(UNUSED void **state)
{
	assert_script(itm(ITM_WITH_SYNCS), { "01", "unsynchronised" }, { A_SYNC_BYTES, "a-sync" },
		      { "01 41", "stimulus channel=0x0 value=0x41" },
		      { "fa 34 12", "stimulus channel=0x1f value=0x1234" },
		      { "28", "port-page value=0x2" },
		      { "0b 00 00 00 80", "stimulus channel=0x41 value=0x80000000" },
		      { "70", "overflow gap=overflow" },
		      { A_SYNC_BYTES " 09 00", "a-sync; stimulus channel=0x1 value=0x0" },
		      { "04 01", "bad-packet gap=bad-packet; unsynchronised" });
}

static void an_itm_that_sends_no_syncs_is_read_from_its_first_byte(UNUSED void **state)
{
	assert_script(itm(ITM_WITHOUT_SYNCS), { "01 41", "stimulus channel=0x0 value=0x41" },
		      { "04 01 42", "bad-packet gap=bad-packet; stimulus channel=0x0 value=0x42" });
}

static void without_syncs_an_itm_finds_its_packets_again(UNUSED void **state)
{
	assert_script(itm(ITM_WITHOUT_SYNCS), { "01 41", NULL },
		      { "f7", "bad-packet gap=bad-packet" },
		      { "17 18 02 00 08 17 18 02 00 08 17 18 02 00 08", NULL },
		      { "17 20 04 00 08", "dwt-pc-sample address=0x8000420" });
}

static void dwt_packets_are_told_apart(UNUSED void **state)
{
	assert_script(itm(ITM_WITHOUT_SYNCS), { "05 20", "dwt-counter value=0x20" },
		      { "0e 0f 10", "dwt-exception number=15 action=enter" },
		      { "0e 23 21", "dwt-exception number=291 action=exit" },
		      { "17 80 10 00 08", "dwt-pc-sample address=0x8001080" },
		      { "15 00", "dwt-pc-sample sleeping" },
		      { "57 00 10 00 00", "dwt-data-pc comparator=1 value=0x1000" },
		      { "4e 34 12", "dwt-data-address comparator=0 value=0x1234" },
		      { "b5 44", "dwt-data-read comparator=3 value=0x44" },
		      { "ae 01 02", "dwt-data-write comparator=2 value=0x201" });
}

static void itm_local_time_is_scaled_to_cycles(UNUSED void **state)
{
	assert_script(itm(ITM_WITHOUT_SYNCS | ITM_DIVIDES_BY_16),
		      { "30", "local-timestamp cycles=48" },
		      { "c0 81 01", "local-timestamp cycles=2064" },
		      { "d0 02", "local-timestamp-delayed cycles=32" });
}

static void itm_global_time_waits_for_its_high_bits(UNUSED void **state)
{
	assert_script(
		itm(ITM_WITHOUT_SYNCS),
		{ "94 81 80 80 01", "global-timestamp-1 low-bits=0x200001" },
		{ "b4 81 80 80 00", "global-timestamp-2 timestamp=0x4200001" },
		{ "94 05", "global-timestamp-1 low-bits=0x200005 timestamp=0x4200005" },
		{ "94 82 80 80 40", "global-timestamp-1 low-bits=0x2" },
		{ "b4 82 80 80 80 80 04", "global-timestamp-2 timestamp=0x8000000008000002" });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stm_data_goes_to_the_last_master_and_channel),
		cmocka_unit_test(stm_timestamps_replace_the_low_nibbles),
		cmocka_unit_test(stm_reports_triggers_frequencies_and_lost_writes),
		cmocka_unit_test(an_stm_sync_can_start_in_the_middle_of_a_byte),
		cmocka_unit_test(a_sync_outlives_a_packet_that_swallows_its_start),
		cmocka_unit_test(itm_stimulus_ports_come_in_pages),
		cmocka_unit_test(an_itm_that_sends_no_syncs_is_read_from_its_first_byte),
		cmocka_unit_test(without_syncs_an_itm_finds_its_packets_again),
		cmocka_unit_test(dwt_packets_are_told_apart),
		cmocka_unit_test(itm_local_time_is_scaled_to_cycles),
		cmocka_unit_test(itm_global_time_waits_for_its_high_bits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
