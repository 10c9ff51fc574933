/* SPDX-License-Identifier: Apache-2.0 */
#include <cstrace/instruction.h>

#include "common/util/array.h"
#include "common/util/error.h"
#include "decoder/isa/isa.h"

struct cst_instruction_reader {
	struct cst_decoder *decoder;
	const struct cst_record *next, *end;
	const struct cst_block *block; /* of the range before @next, while some of it is left */
	size_t at; /* within that block */
	struct cst_instruction lent;
	ARRAY(struct cst_instruction) sources; /* what each source's next instruction starts from */
};

struct cst_instruction_reader *cst_instruction_reader_new(struct cst_decoder *decoder,
							  struct cst_error **error)
{
	struct cst_instruction_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return (void)error_no_memory(error), NULL;
	reader->decoder = decoder;
	return reader;
}

void cst_instruction_reader_free(struct cst_instruction_reader *reader)
{
	if (reader)
		array_free(&reader->sources);
	free(reader);
}

static void take_record(struct cst_instruction_reader *reader, const struct cst_record *record)
{
	struct cst_instruction *source = &reader->sources.items[record->source];

	if (record->kind == CST_RECORD_RANGE) {
		reader->block = cst_decoder_block(reader->decoder, record->block);
		reader->at = 0;
	} else if (record->kind == CST_RECORD_CONTEXT) {
		source->pid = record->event->context.pid;
		source->tid = record->event->context.tid;
	} else if (record->kind == CST_RECORD_TIMESTAMP) {
		source->time =
			cst_capture_time(cst_decoder_capture(reader->decoder), record->value);
	} else if (record->kind == CST_RECORD_GAP) {
		source->follows_gap = true;
	}
}

static void step(struct cst_instruction_reader *reader, const struct cst_record *range)
{
	const struct cst_block *block = reader->block;
	struct cst_instruction *next = &reader->lent;

	*next = reader->sources.items[range->source];
	reader->sources.items[range->source].follows_gap = false;
	next->address = range->address + reader->at;
	next->image = block->image;
	next->offset = block->offset + reader->at;
	next->code = block->code + reader->at;
	next->isa = block->isa;
	next->size = cst_block_instruction_size(block, reader->at);
	reader->at += next->size;
	if (reader->at < block->size)
		return;
	next->flags = range->flags & CST_RANGE_BRANCH ? range->flags : 0;
	reader->block = NULL;
}

int cst_instruction_reader_next(struct cst_instruction_reader *reader,
				const struct cst_instruction **instruction,
				struct cst_error **error)
{
	while (!reader->block) {
		if (reader->next == reader->end) {
			ssize_t count = cst_decoder_read(reader->decoder, &reader->next, error);

			if (count <= 0)
				return (int)count;
			reader->end = reader->next + count;
			while (reader->sources.count <= reader->next->source)
				if (!array_append(&reader->sources,
						  (struct cst_instruction){
							  .pid = -1,
							  .tid = -1,
							  .source = reader->sources.count }))
					return error_no_memory(error);
		}
		take_record(reader, reader->next++);
	}
	step(reader, reader->next - 1);
	*instruction = &reader->lent;
	return 1;
}

struct cst_branch cst_instruction_classify(const uint8_t *code, uint64_t address, enum cst_isa isa)
{
	struct instruction found = instruction_classify(code, address, isa);

	return (struct cst_branch){ found.displacement, found.size,
				    found.class == CLASS_BRANCH ? found.flags | CST_RANGE_BRANCH
								: 0,
				    found.it_length };
}

bool cst_block_locate(const struct cst_block *block, uint64_t address, uint64_t target,
		      uint64_t *offset)
{
	const struct cst_segment *segments;
	uint64_t start = 0, size;
	size_t count;

	if (!block->image)
		return false;
	/* Only within a segment are distances in memory those in the file. */
	if (!cst_image_bytes(block->image, &size))
		size = UINT64_MAX;
	segments = cst_image_segments(block->image, &count);
	for (size_t i = 0; i < count; i++) {
		if (block->offset - segments[i].offset < segments[i].size) {
			start = segments[i].offset;
			size = segments[i].size;
		}
	}
	*offset = block->offset + (target - address);
	return *offset - start < size;
}
