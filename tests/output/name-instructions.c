/* SPDX-License-Identifier: Apache-2.0 */
/* Prints a line for each A64 instruction on standard input. The first is at address 0. */
#include <stdio.h>
#include <unistd.h>

#include "decoder/output/listing/disassembler.h"

int main(void)
{
	uint8_t code[4];
	const struct cst_block block = { .code = code, .isa = CST_ISA_A64 };
	struct disassembler *disassembler = disassembler_new();
	cleanup_writer struct writer out = { 0 };

	if (!disassembler || writer_init(&out, STDOUT_FILENO, "the output", NULL) < 0)
		return 1;
	for (uint64_t address = 0; fread(code, sizeof(code), 1, stdin); address += sizeof(code)) {
		disassemble(disassembler, &out, &block, 0, address);
		writer_char(&out, '\n');
	}
	disassembler_free(disassembler);
	return writer_flush(&out, NULL) < 0;
}
