/* SPDX-License-Identifier: Apache-2.0 */
/* What may come before the first sync of ETE trace without being a loss. */
#include "decoder/protocol/parser.h"
#include "tests/unit.h"

enum { PADDING_SIZE = 256, IGNORE = 0x70, ATOM = 0xf7 };

static const uint8_t sync_and_info[] = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x01, 0x00 };

static size_t count_gaps(uint8_t last_of_padding)
{
	element_list elements = { 0 };
	uint8_t padding[PADDING_SIZE];
	struct flow_rules rules;
	struct parser parser;
	struct cst_unit unit;
	size_t gaps = 0;

	memset(padding, IGNORE, sizeof(padding));
	padding[PADDING_SIZE - 1] = last_of_padding;
	cst_unit_init(&unit, CST_PROTOCOL_ETE);
	parser_init(&parser, &unit, &rules);
	assert_true(parser_feed(&parser, padding, sizeof(padding), &elements));
	assert_true(parser_feed(&parser, sync_and_info, sizeof(sync_and_info), &elements));
	assert_true(parser_finish(&parser, &elements) && parser.has_synced);
	array_for_each(element, &elements)
		gaps += element->kind == ELEMENT_GAP;
	array_free(&elements);
	return gaps;
}

static void ignore_packets_are_padding(UNUSED void **state)
{
	assert_int_equal(count_gaps(IGNORE), 0);
}

static void trace_among_them_is_still_lost(UNUSED void **state)
{
	assert_int_equal(count_gaps(ATOM), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ignore_packets_are_padding),
		cmocka_unit_test(trace_among_them_is_still_lost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
