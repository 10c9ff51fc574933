/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Prints the address and bytes of every instruction in a capture.
 *
 *     cc print-instructions.c $(pkg-config --cflags --libs libcstrace)
 */
#include <inttypes.h>
#include <stdio.h>

#include <cstrace/decoder.h>

static void print_range(uint64_t address, const struct cst_block *block)
{
	for (unsigned int at = 0, size; at < block->size; at += size) {
		size = block->isa == CST_ISA_T32 && block->code[at + 1] < 0xe8 ? 2 : 4;
		printf("%" PRIx64 ":", address + at);
		for (unsigned int i = 0; i < size; i++)
			printf(" %02x", block->code[at + i]);
		putchar('\n');
	}
}

static int print_all(struct cst_decoder *decoder, struct cst_error **error)
{
	const struct cst_record *records;
	ssize_t count;

	while ((count = cst_decoder_read(decoder, &records, error)) > 0) {
		for (const struct cst_record *record = records; record < records + count;
		     record++) {
			if (record->kind == CST_RECORD_RANGE)
				print_range(record->address,
					    cst_decoder_block(decoder, record->block));
			else if (record->kind == CST_RECORD_GAP)
				printf("gap: %s\n", cst_gap_reason_name(record->event->gap.reason));
		}
	}
	return count < 0 ? -1 : cst_decoder_explain_empty(decoder, CST_ALL_SOURCES, error);
}

int main(int argc, char **argv)
{
	struct cst_error *error = NULL;
	struct cst_capture *capture =
		cst_capture_open(argc > 1 ? argv[1] : "cstrace.out", NULL, &error);
	struct cst_decoder *decoder = capture ? cst_decoder_new(capture, NULL, &error) : NULL;
	int result = decoder ? print_all(decoder, &error) : -1;

	if (result < 0) {
		fprintf(stderr, "%s\n", cst_error_message(error));
		if (cst_error_hint(error))
			fprintf(stderr, "%s\n", cst_error_hint(error));
	}
	cst_error_free(error);
	cst_decoder_free(decoder);
	cst_capture_free(capture);
	return result < 0 || fclose(stdout) != 0;
}
