/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/isa/isa.h"
#include "tests/isa/examples.h"

static struct instruction classify(enum cst_isa isa, uint32_t opcode)
{
	if (isa != CST_ISA_T32)
		return isa == CST_ISA_A64 ? a64_classify(opcode) : a32_classify(opcode);
	return opcode >> 16 ? t32_classify(opcode >> 16, opcode, 0) : t32_classify(opcode, 0, 0);
}

static const char *sort_of(struct instruction instruction)
{
	static const char *const classes[] = { "plain", "jump",	  "isb",      "barrier",
					       "wait",	"tstart", "undefined" };

	if (instruction.flags & CST_RANGE_EXCEPTION_RETURN)
		return "exception-return";
	if (instruction.flags & CST_RANGE_RETURN)
		return "return";
	return instruction.flags & CST_RANGE_CALL ? "call"
						  : classes[__builtin_ctz(instruction.class)];
}

static void describe(FILE *out, enum cst_isa isa, struct instruction instruction)
{
	fprintf(out, "%s%s%s", instruction.flags & CST_RANGE_CONDITIONAL ? "conditional " : "",
		instruction.flags & CST_RANGE_INDIRECT ? "indirect " : "", sort_of(instruction));
	if (instruction.it_length)
		fprintf(out, " it %d", instruction.it_length);
	if (instruction.class != CLASS_BRANCH || instruction.flags & CST_RANGE_INDIRECT)
		return;
	fprintf(out, " %c0x%x", instruction.displacement < 0 ? '-' : '+',
		abs(instruction.displacement));
	if (instruction.target_isa != isa)
		fputs(instruction.target_isa == CST_ISA_T32 ? " t32" : " a32", out);
}

static void check(enum cst_isa isa, const struct example *examples, size_t count)
{
	for (const struct example *example = examples; example < examples + count; example++) {
		struct instruction instruction = classify(isa, example->opcode);
		char text[64];
		FILE *out = fmemopen(text, sizeof(text), "w");

		assert_non_null(out);
		describe(out, isa, instruction);
		fclose(out);
		if (strcmp(text, example->expected) != 0)
			fail_msg("%s: %s, not %s", example->assembly, text, example->expected);
		assert_int_equal(instruction.size,
				 isa == CST_ISA_T32 && example->opcode <= UINT16_MAX ? 2 : 4);
	}
}

static void a64_agrees_with_the_assembler(UNUSED void **state)
{
	check(CST_ISA_A64, a64_examples, COUNT_OF(a64_examples));
}

static void a32_agrees_with_the_assembler(UNUSED void **state)
{
	check(CST_ISA_A32, a32_examples, COUNT_OF(a32_examples));
}

static void t32_agrees_with_the_assembler(UNUSED void **state)
{
	check(CST_ISA_T32, t32_examples, COUNT_OF(t32_examples));
}

static void blx_from_an_odd_halfword_reaches_a_whole_word(UNUSED void **state)
{
	assert_int_equal(0x1000 + t32_classify(0xf000, 0xe880, 0x1000).displacement, 0x1104);
	assert_int_equal(0x1002 + t32_classify(0xf000, 0xe880, 0x1002).displacement, 0x1104);
}

static void any_opcode_has_one_class_and_only_branches_have_flags(UNUSED void **state)
{
	uint64_t seed = 1;

	for (int i = 0; i < 300000; i++) {
		struct instruction instruction = classify(i % 3, random_next(&seed));

		assert_int_equal(__builtin_popcount(instruction.class), 1);
		assert_int_equal(instruction.class == CLASS_BRANCH, instruction.flags != 0);
		assert_int_equal(instruction.class == CLASS_BRANCH,
				 !!(instruction.flags & CST_RANGE_BRANCH));
		assert_int_equal(instruction.displacement % 2, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a64_agrees_with_the_assembler),
		cmocka_unit_test(a32_agrees_with_the_assembler),
		cmocka_unit_test(t32_agrees_with_the_assembler),
		cmocka_unit_test(blx_from_an_odd_halfword_reaches_a_whole_word),
		cmocka_unit_test(any_opcode_has_one_class_and_only_branches_have_flags),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
