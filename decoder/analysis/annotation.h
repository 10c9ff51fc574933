/* SPDX-License-Identifier: Apache-2.0 */
/* Every instruction of one function, with what the trace says of it. */
#pragma once

#include <cstrace/instruction.h>

#include "decoder/analysis/block-cycles.h"
#include "decoder/analysis/instruction-counts.h"

#define NO_TARGET SIZE_MAX

struct annotated_instruction {
	uint64_t offset;
	uint64_t runs, taken;
	double cycles;
	struct cst_branch branch;
	uint8_t isa; /* CST_ISA_OTHER for data among the code */
	bool is_conditional; /* by its encoding, or within an IT block */
	size_t target; /* the index of a direct branch's, if that is in the function */
	/* For the last instruction that leads back to the head of a loop; otherwise 0. */
	uint64_t loop_entries, loop_trips;
};

/* Set the first three members, and zero the rest. */
struct annotation {
	const struct cst_image *image;
	uint32_t image_index; /* in the registry */
	struct cst_symbol symbol;

	ARRAY(struct annotated_instruction) instructions;
	uint64_t runs; /* of all of them */
	double cycles;
};

/* @counts are those of the function's image. @cycles has read the same records. */
int annotation_make(struct annotation *annotation, const struct count_tables *tables,
		    const instruction_counts *counts, const struct block_cycles *cycles,
		    struct cst_error **error);
void annotation_release(struct annotation *annotation);
