/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/disassembler.h"

#include "common/util/bytes.h"
#include "decoder/output/listing/format.h"

#define MNEMONIC_WIDTH 7

#ifdef HAVE_ANALYSIS
#include <capstone.h>

#include "decoder/output/listing/a64-protection.h"

/* The M profile has system registers of its own, which only a second Thumb engine can name. */
enum { ENGINE_M_PROFILE = CST_ISA_OTHER, ENGINE_COUNT };

struct engine {
	csh handle;
	cs_insn *instruction;
};

struct disassembler {
	struct engine engines[ENGINE_COUNT]; /* by instruction set; each opens on first use */
};

static void close_engine(struct engine *engine)
{
	if (engine->instruction)
		cs_free(TAKE(engine->instruction), 1);
	if (engine->handle)
		cs_close(&engine->handle);
}

static const cs_insn *run_engine(struct disassembler *disassembler, int index, const uint8_t *code,
				 size_t size, uint64_t address)
{
	static const int modes[] = {
		[CST_ISA_A32] = CS_MODE_ARM | CS_MODE_V8,
		[CST_ISA_T32] = CS_MODE_THUMB | CS_MODE_V8,
		[CST_ISA_A64] = CS_MODE_ARM,
		[ENGINE_M_PROFILE] = CS_MODE_THUMB | CS_MODE_MCLASS,
	};
	struct engine *engine = &disassembler->engines[index];
	cs_arch architecture = index == CST_ISA_A64 ? CS_ARCH_ARM64 : CS_ARCH_ARM;

	if (!engine->handle && cs_open(architecture, modes[index], &engine->handle) == CS_ERR_OK)
		engine->instruction = cs_malloc(engine->handle);
	if (!engine->instruction ||
	    !cs_disasm_iter(engine->handle, &code, &size, &address, engine->instruction))
		return NULL;
	return engine->instruction;
}

static void write_text(struct writer *out, const char *mnemonic, const char *operands)
{
	writer_string(out, mnemonic);
	if (*operands) {
		writer_spaces(out, 1 + MNEMONIC_WIDTH - MIN(strlen(mnemonic), MNEMONIC_WIDTH));
		writer_string(out, operands);
	}
}

static bool write_named(struct disassembler *disassembler, struct writer *out,
			const struct cst_block *block, size_t at, uint64_t address)
{
	size_t size = cst_block_instruction_size(block, at);
	const uint8_t *code = block->code + at;
	const cs_insn *found;
	struct a64_text text;

	if (block->isa >= CST_ISA_OTHER)
		return false;
	if (block->isa == CST_ISA_A64 && a64_name_protection(load_le32(code), &text)) {
		write_text(out, text.mnemonic, text.operands);
		return true;
	}
	/* Capstone remembers an IT instruction, which must not colour an unrelated block. */
	if (block->isa == CST_ISA_T32 && at == 0)
		close_engine(&disassembler->engines[CST_ISA_T32]);
	found = run_engine(disassembler, block->isa, code, size, address);
	if (!found && block->isa == CST_ISA_T32)
		found = run_engine(disassembler, ENGINE_M_PROFILE, code, size, address);
	if (found)
		write_text(out, found->mnemonic, found->op_str);
	return found;
}

void disassembler_free(struct disassembler *disassembler)
{
	for (int i = 0; disassembler && i < ENGINE_COUNT; i++)
		close_engine(&disassembler->engines[i]);
	free(disassembler);
}
#else
struct disassembler {
	char unused;
};

static bool write_named(UNUSED struct disassembler *disassembler, UNUSED struct writer *out,
			UNUSED const struct cst_block *block, UNUSED size_t at,
			UNUSED uint64_t address)
{
	return false;
}

void disassembler_free(struct disassembler *disassembler)
{
	free(disassembler);
}
#endif

struct disassembler *disassembler_new(void)
{
	return calloc(1, sizeof(struct disassembler));
}

void disassemble(struct disassembler *disassembler, struct writer *out,
		 const struct cst_block *block, size_t at, uint64_t address)
{
	size_t size = cst_block_instruction_size(block, at);
	uint32_t opcode = size == 2 ? load_le16(block->code + at) : load_le32(block->code + at);

	if (write_named(disassembler, out, block, at, address))
		return;
	if (block->isa == CST_ISA_T32 && size == 4)
		opcode = opcode << 16 | opcode >> 16;
	writer_string(out, ".inst 0x");
	writer_commit(out, put_hex_digits(writer_reserve(out, DIGITS_ROOM), opcode, 2 * size));
}
