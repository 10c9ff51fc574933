/* SPDX-License-Identifier: Apache-2.0 */
/*
 * LLVM's C disassembler. The library is large, so it is loaded only when instructions are about to
 * be printed, and nothing needs it to build or to record.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/util/error.h"

/* Each knows one set of encodings. Those of AArch32 overlap, so no single decoder has them all. */
enum llvm_decoder_kind {
	LLVM_A64,
	LLVM_A32,
	LLVM_A32_V7, /* for what Armv8 dropped, such as swp and most coprocessors */
	LLVM_T32,
	LLVM_T32_M_PROFILE,
	LLVM_T32_V7,
	LLVM_DECODER_KINDS,
};

struct llvm_decoder;

/* Loads the library at the first call, and gives the same result at every later one. */
int llvm_load(struct cst_error **error);

/* NULL when there is no library. */
struct llvm_decoder *llvm_decoder_new(enum llvm_decoder_kind kind);
void llvm_decoder_free(struct llvm_decoder *decoder);

/*
 * Writes such text as "bl 0x400714", or returns false. Only AArch32 has addresses worked out; A64
 * has distances. A T32 decoder applies an IT or VPT instruction to those that it names next.
 */
bool llvm_decode(struct llvm_decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
		 char *text, size_t room);
