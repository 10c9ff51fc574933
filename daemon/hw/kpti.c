/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/kpti.h"

#include <endian.h>

enum {
	/* The trampoline is a few tables of exception vectors, and then the code that leaves. */
	VECTOR_TABLE_SIZE = 0x800,
	USER_VECTOR_OFFSET = 0x400,
	MOST_TABLES = 8,
	RETURN_PATH_LENGTH = 256, /* instructions */
};

/* A64 encodings. */
#define SAVE_X30_IN_TPIDRRO 0xd51bd07e
#define MOVE_WIDE_MASK 0xff800000
#define MOVN 0x92800000
#define MOVK 0xf2800000
#define ADRP_MASK 0x9f000000
#define ADRP 0x90000000

struct exit_target {
	uint64_t address;
	bool is_start; /* of the trampoline; in newer kernels it is the code that leaves */
};

static uint64_t move_field(uint32_t instruction, uint64_t value)
{
	return value << 16 * BITS(instruction, 22, 21);
}

static bool continues_move(uint32_t first, uint32_t next)
{
	return (next & MOVE_WIDE_MASK) == MOVK && BITS(next, 4, 0) == BITS(first, 4, 0);
}

/* Reads a kernel address that a MOVN and some MOVKs build, if one begins at @code. */
static bool read_constant(const uint32_t *code, size_t count, struct exit_target *target)
{
	size_t i = 1;

	if ((code[0] & MOVE_WIDE_MASK) != MOVN)
		return false;
	target->address = ~move_field(code[0], BITS(code[0], 20, 5));
	for (; i + 1 < count && continues_move(code[0], code[i]); i++)
		target->address = (target->address & ~move_field(code[i], 0xffff)) |
				  move_field(code[i], BITS(code[i], 20, 5));
	/* Older kernels go on to add the offset of the code that leaves. */
	target->is_start = i < count && (code[i] & ADRP_MASK) == ADRP;
	return i > 1 && target->address % VECTOR_TABLE_SIZE == 0;
}

/* The return to user space jumps into the trampoline, so it holds the address as a constant. */
static bool find_exit_target(const struct kcore *kcore, const struct kallsyms *kallsyms,
			     struct exit_target *target)
{
	const struct kernel_symbol *symbol = kallsyms_find(kallsyms, "ret_to_user");
	uint32_t code[RETURN_PATH_LENGTH];

	if (!symbol || !kcore_read(kcore, symbol->address, code, sizeof(code)))
		return false;
	for (size_t i = 0; i < COUNT_OF(code); i++)
		code[i] = le32toh(code[i]);
	for (size_t i = 0; i < COUNT_OF(code); i++)
		if (read_constant(code + i, COUNT_OF(code) - i, target))
			return true;
	return false;
}

/* Such a table has no vectors for the kernel, and its first for user space frees a register. */
static bool is_user_vector_table(const struct kcore *kcore, uint64_t address)
{
	uint32_t code[2];

	return kcore_read(kcore, address + USER_VECTOR_OFFSET - sizeof(*code), code,
			  sizeof(code)) &&
	       code[0] == 0 && le32toh(code[1]) == SAVE_X30_IN_TPIDRRO;
}

/* The trampoline's are the last such tables before the kernel's init code. */
static bool find_tables(const struct kcore *kcore, const struct kallsyms *kallsyms, uint64_t *start,
			uint64_t *end)
{
	const struct kernel_symbol *text = kallsyms_find(kallsyms, "_stext");
	const struct kernel_symbol *init = kallsyms_find(kallsyms, "_sinittext");

	if (!text || !init)
		return false;
	*end = init->address / VECTOR_TABLE_SIZE * VECTOR_TABLE_SIZE;
	while (*end > text->address && !is_user_vector_table(kcore, *end - VECTOR_TABLE_SIZE))
		*end -= VECTOR_TABLE_SIZE;
	*start = *end;
	for (int i = 0; i < MOST_TABLES && is_user_vector_table(kcore, *start - VECTOR_TABLE_SIZE);
	     i++)
		*start -= VECTOR_TABLE_SIZE;
	return *start < *end;
}

bool kpti_find_trampoline(const struct kcore *kcore, const struct kallsyms *kallsyms,
			  struct trampoline *trampoline)
{
	struct exit_target target;
	uint64_t start, end;

	if (!find_exit_target(kcore, kallsyms, &target) ||
	    !find_tables(kcore, kallsyms, &start, &end))
		return false;
	*trampoline = (struct trampoline){
		.address = target.is_start ? target.address : target.address - (end - start),
		.source = start,
		.size = end - start + VECTOR_TABLE_SIZE,
	};
	return true;
}
