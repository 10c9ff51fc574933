/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/disassembler.h"

#include "tests/unit.h"

#define ADDRESS 0x401004

struct example {
	uint32_t bits; /* as the architecture manual writes them */
	const char *text;
};

/* Lays the examples out one after another, each as a block of its own. */
static void assert_texts(enum cst_isa isa, const struct example *examples, size_t count)
{
	struct disassembler *disassembler = disassembler_new();
	cleanup_writer struct writer out = { 0 };
	uint16_t code[64], *at = code;

	assert_int_equal(writer_init_memory(&out, NULL), 0);
	for (const struct example *example = examples; example < examples + count; example++) {
		const struct cst_block block = { .code = (const uint8_t *)at, .isa = isa };

		if (isa == CST_ISA_T32 && example->bits >> 16)
			*at++ = example->bits >> 16;
		*at++ = example->bits;
		if (isa != CST_ISA_T32)
			*at++ = example->bits >> 16;
		/* One with no text is jumped over. */
		if (!example->text)
			continue;
		disassemble(disassembler, &out, &block, 0, ADDRESS);
		writer_char(&out, '\0');
		assert_string_equal(out.buffer, example->text);
		writer_commit(&out, out.buffer);
	}
	disassembler_free(disassembler);
}

static void a64_has_its_extensions_and_shows_addresses(UNUSED void **state)
{
	static const struct example examples[] = {
		{ 0xffffffff, ".inst 0xffffffff" },
		{ 0xd65f03c0, "ret" },
		{ 0xd503233f, "paciasp" },
		{ 0xf8400820, "ldtr    x0, [x1]" },
		{ 0xf8400a73, "ldtr    x19, [x19]" },
		{ 0xf8e00041, "ldaddal x0, x1, [x2]" },
		{ 0xf8bfc020, "ldapr   x0, [x1]" },
		{ 0x4e829420, "sdot    v0.4s, v1.16b, v2.16b" },
		{ 0x04a0e3e0, "cntw    x0" },
		{ 0x9adf1020, "irg     x0, x1" },
		{ 0x97ffffeb, "bl      0x400fb0" },
		{ 0x35000093, "cbnz    w19, 0x401014" },
		{ 0x90000080, "adrp    x0, 0x411000" },
		{ 0x90ffff80, "adrp    x0, 0x3f1000" },
		{ 0x10000080, "adr     x0, 0x401014" },
		{ 0x58ffff80, "ldr     x0, 0x400ff4" },
		{ 0x18ffff80, "ldr     w0, 0x400ff4" },
	};

	assert_texts(CST_ISA_A64, examples, COUNT_OF(examples));
}

static void a32_is_that_of_armv7_and_of_armv8(UNUSED void **state)
{
	static const struct example examples[] = {
		{ 0xe12fff1e, "bx      lr" },		{ 0x0afffffe, "beq     0x401004" },
		{ 0xe1910c9f, "lda     r0, [r1]" },	{ 0xfc210d02, "vsdot.s8 d0, d1, d2" },
		{ 0xe1020091, "swp     r0, r1, [r2]" },
	};

	assert_texts(CST_ISA_A32, examples, COUNT_OF(examples));
}

static void an_it_block_governs_only_what_follows_it(UNUSED void **state)
{
	static const struct example examples[] = {
		{ 0xbf0a, "itet    eq" },
		{ 0x1840, "addeq   r0, r0, r1" },
		/* Only the M profile has this one. */
		{ 0xf3ef8010, "mrsne   r0, primask" },
		{ 0x4770, "bxeq    lr" },
		{ 0x1840, "adds    r0, r0, r1" },
		{ 0xbf04, "itt     eq" },
		{ 0x1840, NULL },
		{ 0x1840, "adds    r0, r0, r1" },
		{ 0xf000f810, "bl      0x401028" },
		{ 0xb110, "cbz     r0, 0x40100c" },
		{ 0xe97fe97f, "sg" },
		{ 0xb800, ".inst 0xb800" },
	};

	assert_texts(CST_ISA_T32, examples, COUNT_OF(examples));
}

/* A wrong image, or a damaged trace, has any bytes printed as code. */
static void any_bytes_give_one_line_and_leave_nothing_behind(UNUSED void **state)
{
	static const uint8_t add[] = { 0x40, 0x18 };
	const struct cst_block after = { .code = add, .isa = CST_ISA_T32 };
	struct disassembler *disassembler = disassembler_new();
	cleanup_writer struct writer out = { 0 };
	uint64_t seed = 1;

	assert_int_equal(writer_init_memory(&out, NULL), 0);
	for (int i = 0; i < 150000; i++) {
		const uint64_t code = random_next(&seed);
		const struct cst_block block = { .code = (const uint8_t *)&code,
						 .isa = i % CST_ISA_OTHER };

		disassemble(disassembler, &out, &block, 0, ADDRESS);
		assert_in_range(writer_size(&out), 1, 200);
		writer_char(&out, '\0');
		assert_null(strpbrk(out.buffer, "\t\n"));
		writer_commit(&out, out.buffer);
		disassemble(disassembler, &out, &after, 0, ADDRESS);
		assert_memory_equal(out.buffer, "adds ", 5);
		writer_commit(&out, out.buffer);
	}
	disassembler_free(disassembler);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a64_has_its_extensions_and_shows_addresses),
		cmocka_unit_test(a32_is_that_of_armv7_and_of_armv8),
		cmocka_unit_test(an_it_block_governs_only_what_follows_it),
		cmocka_unit_test(any_bytes_give_one_line_and_leave_nothing_behind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
