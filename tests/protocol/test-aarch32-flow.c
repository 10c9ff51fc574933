/* SPDX-License-Identifier: Apache-2.0 */
/* From ETMv3 and PTM bytes to records, through the stream API. */
#include "tests/protocol/script.h"

#include <inttypes.h>
#include <stdio.h>

#include <cstrace/stream.h>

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

static size_t read_code(UNUSED void *context, UNUSED const struct cst_core_state *state,
			uint64_t address, void *bytes, size_t size)
{
	uint8_t memory[sizeof(code)];
	size_t end = bytes_from_hex(code, memory);

	if (address - CODE_START >= end)
		return 0;
	size = MIN(size, CODE_START + end - address);
	memcpy(bytes, memory + (address - CODE_START), size);
	return size;
}

struct story {
	FILE *out;
	uint64_t start, end; /* of ranges that touch, not yet printed */
};

static void end_run(struct story *story)
{
	if (story->end)
		fprintf(story->out, " %" PRIx64 "-%" PRIx64, story->start, story->end);
	story->end = 0;
}

static void tell(struct story *story, struct cst_stream *stream, const struct cst_record *record)
{
	if (record->kind == CST_RECORD_CONTEXT || record->kind == CST_RECORD_ADDRESS)
		return;
	if (record->kind != CST_RECORD_RANGE || record->address != story->end) {
		end_run(story);
		story->start = record->address;
	}
	if (record->kind == CST_RECORD_RANGE)
		story->end = record->address + cst_stream_block(stream, record->block)->size;
	else if (record->kind == CST_RECORD_EXCEPTION)
		fprintf(story->out, " %s@%" PRIx64, record->event->exception.name,
			record->event->exception.return_address);
	else if (record->kind == CST_RECORD_EXCEPTION_RETURN)
		fputs(" exception-return", story->out);
	else if (record->kind == CST_RECORD_GAP)
		fprintf(story->out, " %s", cst_gap_reason_name(record->event->gap.reason));
	else if (record->kind == CST_RECORD_CYCLES)
		fprintf(story->out, " +%" PRIu64, record->value);
}

static void drain(struct story *story, struct cst_stream *stream)
{
	const struct cst_record *records;
	ssize_t count;

	while ((count = cst_stream_read(stream, &records, NULL)) > 0)
		for (ssize_t i = 0; i < count; i++)
			tell(story, stream, &records[i]);
	assert_int_equal(count, 0);
}

/* First a byte at a time with nothing cached, then whole with the cache warm. */
static void assert_flow(struct cst_unit unit, const char *hex, const char *expected)
{
	struct cst_stream_options options = { sizeof(options), &unit, CST_FRAMING_NONE, read_code,
					      NULL };
	struct cst_stream *stream = cst_stream_new(&options, NULL);
	uint8_t bytes[256];
	size_t size = bytes_from_hex(hex, bytes);

	assert_non_null(stream);
	for (size_t piece = 1; piece <= size; piece += size - 1) {
		char text[512] = " ";
		struct story story = { .out = fmemopen(text, sizeof(text), "w") };

		for (size_t at = 0; at < size; at += piece) {
			assert_int_equal(cst_stream_feed(stream, bytes + at, piece, NULL), 0);
			drain(&story, stream);
		}
		cst_stream_finish(stream);
		drain(&story, stream);
		end_run(&story);
		fclose(story.out);
		assert_string_equal(text + 1, expected);
		cst_stream_reset(stream);
	}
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
		    "+7 1000-1008 +2 +2");
	assert_flow(PTM(CYCLE_ACCURATE), A_SYNC_BYTES " 08 00 10 00 00 21 1c 94",
		    "+7 1000-1008 +5");
}

static void idle_cycles_go_to_the_instruction_that_ends_them(UNUSED void **state)
{
	assert_flow(ETM3(CYCLE_ACCURATE), ETM3_AT("00") "bc bc 84 a4 92 92 a0 42 01 a0",
		    "1000-1004 +17 1004-1008 +2 1010-1014 +1 +1");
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
		    "1028-102e svc@102e 102e-1030 exception-return 1030-1032");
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
