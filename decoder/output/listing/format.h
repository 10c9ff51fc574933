/* SPDX-License-Identifier: Apache-2.0 */
/* What a text format provides, and what the printer provides to it. */
#pragma once

#include <cstrace/instruction.h>

#include "decoder/output/listing/block-texts.h"
#include "decoder/output/listing/printer.h"

#define NO_ADDRESS UINT64_MAX
/* Stands for the part of a block that printer_show_end() shows. */
#define CUT_BLOCK 0xffffff
#define HELD_LIMIT 16

/* A record that outlives its batch. */
struct kept_record {
	struct cst_record record;
	struct cst_event event;
	bool is_fatal;
};

/* The state of one source. */
struct printed_source {
	const struct cst_source *source;
	size_t index;
	struct cst_context context;
	bool has_hidden_context, has_hidden_time;
	uint64_t hidden_time;
	struct cst_block cut;

	char prefix[2 * WRITER_PADDING]; /* starts each line */
	size_t prefix_size;

	struct cst_record last; /* the last range; with no instructions once flow has left it */

	/* listing */
	uint64_t next_address; /* a range that starts here needs no heading */

	/* branches */
	bool is_last_shown, is_in_exception;

	/* jsonl: an exception, and what came between it and its target */
	ARRAY(struct kept_record) held;
};

struct printer {
	struct printer_options options;
	struct writer *out;
	struct printed_source *sources, *current;
	size_t source_count;
	struct block_texts texts;
	struct block_text unkept;
	struct disassembler *disassembler;
	struct source_files *files;
	const struct cst_event *fatal; /* the exception that killed its thread, or NULL */
	const char *fatal_signal;
};

struct text_format {
	/* Writes a block's text to the pool. Returns the size of its first part. */
	size_t (*describe)(struct printer *printer, const struct cst_block *block,
			   uint64_t address);
	/* Writes the ranges at the start of @records, of which there is one at least. */
	const struct cst_record *(*ranges)(struct printer *printer, struct printed_source *printed,
					   const struct cst_record *records,
					   const struct cst_record *end);
	/* Any other record. */
	void (*event)(struct printer *printer, struct printed_source *printed,
		      const struct cst_record *record);
	void (*stack)(struct printer *printer, struct printed_source *printed,
		      const struct printed_stack *stack);

	void (*notice)(struct printer *printer, struct printed_source *printed,
		       const struct fields *fields);
	/* These are optional. */
	void (*hide)(struct printer *printer, struct printed_source *printed,
		     const struct cst_record *record);
	void (*finish)(struct printer *printer, struct printed_source *printed);
	/* The lines that follow are of another source than those before. */
	void (*change_source)(struct printer *printer, struct printed_source *printed);
	/* Fills printed->prefix, at the start and after each change of context. */
	char *(*put_prefix)(char *at, const struct printed_source *printed);
};

const struct cst_block *printer_block(const struct printer *printer,
				      const struct cst_record *range);
const struct block_text *printer_make_text(struct printer *printer, const struct cst_record *range);

/* Lent until the next call. */
static ALWAYS_INLINE const struct block_text *printer_text(struct printer *printer,
							   const struct cst_record *range)
{
	return block_texts_latest(&printer->texts, range->block, range->address)
		       ?: printer_make_text(printer, range);
}

/* The bytes of @text from @from up to @to. */
static ALWAYS_INLINE void printer_copy(struct printer *printer, const struct block_text *text,
				       size_t from, size_t to)
{
	writer_padded(printer->out, block_text_bytes(&printer->texts, text) + from, to - from);
}

static inline uint64_t block_last_offset(const struct cst_block *block)
{
	return block->size - block->last_size;
}

static inline bool block_has_target(const struct cst_block *block)
{
	return (block->flags & (CST_RANGE_BRANCH | CST_RANGE_INDIRECT)) == CST_RANGE_BRANCH;
}

/* Where the direct branch at the end of a block leads. */
static inline uint64_t block_target(const struct cst_block *block, uint64_t address)
{
	address += block->displacement;
	return block->isa == CST_ISA_A64 ? address : (uint32_t)address;
}

static inline bool printer_is_fatal(const struct printer *printer, const struct cst_record *record)
{
	return record->kind == CST_RECORD_EXCEPTION && record->event == printer->fatal;
}

/* Without the place within it, a frame stands at the start of its function. */
static inline struct cst_frame frame_placed(struct cst_frame frame)
{
	return frame.image ? frame
			   : (struct cst_frame){ frame.function, frame.function->image,
						 .offset = frame.function->offset };
}

static inline bool record_is_time(const struct cst_record *record)
{
	return record->kind == CST_RECORD_TIMESTAMP || record->kind == CST_RECORD_CYCLES ||
	       record->kind == CST_RECORD_TIMESTAMP_MARKER;
}

/* A fault or an interrupt, whose return address is the instruction that it kept from running. */
static inline bool record_is_interruption(const struct cst_record *record)
{
	return record->kind == CST_RECORD_EXCEPTION && !record->event->exception.is_call &&
	       record->event->exception.has_return_address;
}

/* Where @record shows flow to have come, or NO_ADDRESS. */
uint64_t record_arrival(const struct cst_record *record);

static ALWAYS_INLINE bool is_taken_branch(const struct cst_record *range)
{
	const unsigned int taken = CST_RANGE_BRANCH | CST_RANGE_TAKEN;

	return (range->flags & taken) == taken;
}
