/* SPDX-License-Identifier: Apache-2.0 */
/* Single instructions: the ones that a decoder's ranges stand for, and what a branch does. */
#pragma once

#include <cstrace/decoder.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cst_instruction {
	uint64_t address;
	const struct cst_image *image;
	uint64_t offset; /* in the image */
	const uint8_t *code;
	uint64_t time; /* of its source's last timestamp, as cst_capture_time() gives it; or 0 */
	int32_t pid, tid; /* -1 if unknown */
	uint16_t source;
	uint8_t size;
	uint8_t isa; /* enum cst_isa */
	uint8_t flags; /* of a branch: enum cst_range_flag */
	bool follows_gap; /* flow is missing between its source's last instruction and this one */
};

struct cst_instruction_reader;

/* Reads from @decoder, which must outlive the reader. */
struct cst_instruction_reader *cst_instruction_reader_new(struct cst_decoder *decoder,
							  struct cst_error **error);
void cst_instruction_reader_free(struct cst_instruction_reader *reader);
/* Lends the next instruction until the next call. Returns 1, 0 at the end, or -1. */
int cst_instruction_reader_next(struct cst_instruction_reader *reader,
				const struct cst_instruction **instruction,
				struct cst_error **error);

/* What the encoding of an instruction says of flow, whether or not it ran. */
struct cst_branch {
	int32_t displacement; /* of a direct branch's target, from this instruction's address */
	uint8_t size;
	uint8_t flags; /* enum cst_range_flag, less CST_RANGE_TAKEN; 0 if it is no branch */
	uint8_t it_length; /* of T32's IT: how many instructions it makes conditional */
};

struct cst_branch cst_instruction_classify(const uint8_t *code, uint64_t address, enum cst_isa isa);

/* Finds the offset of address @target, if it is in the same segment as @block, which ran at
 * @address. */
bool cst_block_locate(const struct cst_block *block, uint64_t address, uint64_t target,
		      uint64_t *offset);

static inline size_t cst_instruction_size(const uint8_t *code, enum cst_isa isa)
{
	return isa == CST_ISA_T32 && code[1] < 0xe8 ? 2 : 4;
}

/* The size of the instruction that starts @at bytes into @block. */
static inline size_t cst_block_instruction_size(const struct cst_block *block, size_t at)
{
	return cst_instruction_size(block->code + at, (enum cst_isa)block->isa);
}

#ifdef __cplusplus
}
#endif
