/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/disassembler.h"

#include <cstrace/instruction.h>

#include "common/util/bytes.h"
#include "decoder/output/listing/a64-address.h"
#include "decoder/output/listing/a64-stand-in.h"
#include "decoder/output/listing/llvm.h"

enum { MNEMONIC_WIDTH = 7, TEXT_ROOM = 256, KNOWN_BITS = 15 };
enum { T32_NOP = 0xbf00, T32_IT_ONE = 0xbf08, IT_BLOCK_LIMIT = 4 };

/* An A64 instruction, without its address operand if it has one. */
struct known_text {
	uint32_t opcode;
	char text[44];
};

struct disassembler {
	struct llvm_decoder *decoders[LLVM_DECODER_KINDS]; /* each is made at its first use */
	/* The architecture's ITSTATE, for the T32 instruction that lies at @it_code. */
	uint8_t it_state;
	const uint8_t *it_code;
	/* LLVM takes a microsecond for each instruction, and programs use few different ones. */
	struct known_text known[1 << KNOWN_BITS];
};

struct opcode {
	const uint8_t *code;
	size_t size;
	uint64_t address;
	uint32_t bits; /* as the architecture manual writes them */
};

static struct opcode opcode_at(const struct cst_block *block, size_t at, uint64_t address)
{
	const uint8_t *code = block->code + at;

	if (block->isa != CST_ISA_T32)
		return (struct opcode){ code, 4, address, load_le32(code) };
	if (cst_block_instruction_size(block, at) == 2)
		return (struct opcode){ code, 2, address, load_le16(code) };
	return (struct opcode){ code, 4, address,
				(uint32_t)load_le16(code) << 16 | load_le16(code + 2) };
}

static struct llvm_decoder *decoder_of(struct disassembler *disassembler,
				       enum llvm_decoder_kind kind)
{
	return disassembler->decoders[kind] =
		       disassembler->decoders[kind] ?: llvm_decoder_new(kind);
}

static bool decode(struct disassembler *disassembler, enum llvm_decoder_kind kind,
		   const struct opcode *opcode, char *text)
{
	struct llvm_decoder *decoder = decoder_of(disassembler, kind);

	return decoder &&
	       llvm_decode(decoder, opcode->code, opcode->size, opcode->address, text, TEXT_ROOM);
}

/* For an instruction that we have made up, of 2 or 4 bytes. */
static bool decode_bits(struct disassembler *disassembler, enum llvm_decoder_kind kind,
			uint32_t bits, char *text)
{
	const uint32_t code = htole32(bits);
	const struct opcode opcode = { (const uint8_t *)&code, kind == LLVM_A64 ? 4 : 2, 0, bits };

	return decode(disassembler, kind, &opcode, text);
}

static void write_aligned(struct writer *out, const char *text)
{
	size_t length = strcspn(text, " ");

	writer_bytes(out, text, length);
	if (text[length]) {
		writer_spaces(out, MNEMONIC_WIDTH - MIN(length, (size_t)MNEMONIC_WIDTH));
		writer_string(out, text + length);
	}
}

/* The text of @bits, less the last operand if @has_address. NULL if it has no name. */
static const char *name_a64(struct disassembler *disassembler, uint32_t bits, bool has_address,
			    char *text)
{
	struct known_text *known = &disassembler->known[bits * 0x9e3779b1U >> (32 - KNOWN_BITS)];
	char *last_space;

	if (known->opcode == bits && known->text[0])
		return known->text;
	if (!decode_bits(disassembler, LLVM_A64, bits, text)) {
		if (!decode_bits(disassembler, LLVM_A64, a64_stand_in(bits), text))
			return NULL;
		a64_restore_registers(bits, text, TEXT_ROOM);
	}
	if (has_address && (last_space = strrchr(text, ' ')))
		last_space[1] = '\0';
	if (strlen(text) < sizeof(known->text)) {
		known->opcode = bits;
		memcpy(known->text, text, strlen(text) + 1);
	}
	return text;
}

static bool write_a64(struct disassembler *disassembler, struct writer *out,
		      const struct opcode *opcode)
{
	const struct a64_address operand = a64_find_address(opcode->bits, opcode->address);
	char room[TEXT_ROOM];
	const char *text =
		name_a64(disassembler, opcode->bits & ~operand.field, operand.field, room);

	if (text)
		write_aligned(out, text);
	if (text && operand.field)
		writer_hex(out, operand.address);
	return text;
}

static bool write_a32(struct disassembler *disassembler, struct writer *out,
		      const struct opcode *opcode)
{
	char text[TEXT_ROOM];
	bool is_named = decode(disassembler, LLVM_A32, opcode, text) ||
			decode(disassembler, LLVM_A32_V7, opcode, text);

	if (is_named)
		write_aligned(out, text);
	return is_named;
}

static bool is_it(const struct opcode *opcode)
{
	return opcode->size == 2 && BITS(opcode->bits, 15, 8) == 0xbf && BITS(opcode->bits, 3, 0);
}

/*
 * LLVM keeps the state of an IT block inside a decoder, where it cannot be reset or shared. So we
 * keep it, give the decoder an IT for just this instruction, and use up what remains with NOPs.
 */
static bool decode_t32(struct disassembler *disassembler, enum llvm_decoder_kind kind,
		       const struct opcode *opcode, uint8_t it_state, char *text)
{
	char unused[TEXT_ROOM];
	bool is_named;

	if (it_state)
		decode_bits(disassembler, kind, T32_IT_ONE | (it_state & 0xf0), unused);
	is_named = decode(disassembler, kind, opcode, text);
	if (is_it(opcode) || (it_state && !is_named) || kind == LLVM_T32_M_PROFILE)
		for (int i = 0; i < IT_BLOCK_LIMIT; i++)
			decode_bits(disassembler, kind, T32_NOP, unused);
	return is_named;
}

static uint8_t it_state_after(uint8_t state, const struct opcode *opcode)
{
	if (is_it(opcode))
		return opcode->bits;
	return BITS(state, 2, 0) ? (state & 0xe0) | (state << 1 & 0x1f) : 0;
}

static bool write_t32(struct disassembler *disassembler, struct writer *out,
		      const struct opcode *opcode)
{
	uint8_t state = opcode->code == disassembler->it_code ? disassembler->it_state : 0;
	char text[TEXT_ROOM];
	bool is_named = decode_t32(disassembler, LLVM_T32, opcode, state, text) ||
			decode_t32(disassembler, LLVM_T32_M_PROFILE, opcode, state, text) ||
			decode_t32(disassembler, LLVM_T32_V7, opcode, state, text);

	if (is_named)
		write_aligned(out, text);
	disassembler->it_state = it_state_after(state, opcode);
	disassembler->it_code = opcode->code + opcode->size;
	return is_named;
}

void disassemble(struct disassembler *disassembler, struct writer *out,
		 const struct cst_block *block, size_t at, uint64_t address)
{
	const struct opcode opcode = opcode_at(block, at, address);

	if ((block->isa == CST_ISA_A64 && write_a64(disassembler, out, &opcode)) ||
	    (block->isa == CST_ISA_A32 && write_a32(disassembler, out, &opcode)) ||
	    (block->isa == CST_ISA_T32 && write_t32(disassembler, out, &opcode)))
		return;
	writer_string(out, ".inst 0x");
	writer_commit(out, put_hex_digits(writer_reserve(out, DIGITS_ROOM), opcode.bits,
					  2 * opcode.size));
}

int disassembler_check(struct cst_error **error)
{
	return llvm_load(error);
}

struct disassembler *disassembler_new(void)
{
	return calloc(1, sizeof(struct disassembler));
}

void disassembler_free(struct disassembler *disassembler)
{
	for (int i = 0; disassembler && i < LLVM_DECODER_KINDS; i++)
		llvm_decoder_free(disassembler->decoders[i]);
	free(disassembler);
}
