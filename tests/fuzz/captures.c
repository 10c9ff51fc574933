/* SPDX-License-Identifier: Apache-2.0 */
/* Each kind of capture, opened and then read as the commands read it. */
#include <cstrace/packet.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/fuzz/fuzz.h"

#define FILE_SEPARATOR "\n----\n"

/* A few bytes may name the same trace many times over, which is no fault. */
enum { MOST_RECORDS = 20000 };

static void describe(const struct cst_capture *capture)
{
	const struct cst_image *image;
	const char *text, *value;

	for (size_t i = 0; (text = cst_capture_warning(capture, i)); i++)
		expect(strlen(text) > 0);
	for (size_t i = 0; (text = cst_capture_property(capture, i, &value)); i++)
		expect(strlen(text) + strlen(value) < SIZE_MAX);
	for (size_t i = 0; (image = cst_capture_image(capture, i)); i++) {
		struct cst_symbol symbol;

		expect(strlen(cst_image_name(image)) <= strlen(cst_image_path(image)));
		if (cst_capture_covers(capture, image, 0x120) &&
		    cst_image_symbol(image, 0x120, &symbol))
			expect(symbol.offset <= 0x120);
	}
}

static void check_record(const struct cst_capture *capture, const struct cst_decoder *decoder,
			 const struct cst_record *record)
{
	bool is_range = record->kind == CST_RECORD_RANGE;

	expect(cst_capture_source(capture, record->source));
	record_digest(record, is_range ? cst_decoder_block(decoder, record->block) : NULL);
	if (record->kind == CST_RECORD_TIMESTAMP)
		cst_capture_time(capture, record->value);
}

static void decode(const struct cst_capture *capture)
{
	struct cst_decoder_options options = { .size = sizeof(options), .jobs = 1 };
	struct cst_error *error = NULL;
	struct cst_decoder *decoder = cst_decoder_new(capture, &options, &error);
	const struct cst_record *records;
	ssize_t count = 1;

	if (!succeeded(decoder, &error))
		return;
	for (size_t total = 0; count > 0 && total < MOST_RECORDS; total += count) {
		count = cst_decoder_read(decoder, &records, &error);
		for (ssize_t i = 0; i < count; i++)
			check_record(capture, decoder, &records[i]);
	}
	if (succeeded(count >= 0, &error) && count == 0)
		succeeded(cst_decoder_explain_empty(decoder, CST_ALL_SOURCES, &error) == 0, &error);
	cst_decoder_free(decoder);
}

static void list_packets(const struct cst_capture *capture)
{
	struct cst_error *error = NULL;
	struct cst_packet_reader *reader = cst_packet_reader_new(capture, &error);
	const struct cst_packet *packet;
	int result = 1;

	if (!succeeded(reader, &error))
		return;
	for (size_t total = 0; result > 0 && total < MOST_RECORDS; total++)
		result = cst_packet_reader_next(reader, &packet, &error);
	if (succeeded(result >= 0, &error) && result == 0)
		succeeded(cst_packet_reader_explain_empty(reader, &error) == 0, &error);
	cst_packet_reader_free(reader);
}

static void read_capture(const char *path, struct cst_capture_options options)
{
	struct cst_error *error = NULL;
	struct cst_capture *capture;

	options.size = sizeof(options);
	capture = cst_capture_open(path, &options, &error);
	if (!succeeded(capture, &error))
		return;
	describe(capture);
	decode(capture);
	list_packets(capture);
	cst_capture_free(capture);
}

/* A byte for the protocol and one for the framing, where 0 has it found, and then a raw buffer. */
void fuzz_frames(struct input input)
{
	const struct cst_image_option image = { .path = "program" };
	struct cst_unit unit;
	uint8_t choices[2];

	if (!input_take(&input, choices, sizeof(choices)))
		return;
	cst_unit_init(&unit, CST_PROTOCOL_ETM4 + choices[0] % CST_PROTOCOL_ITM);
	input_save(input, "raw.bin");
	read_capture("raw.bin", (struct cst_capture_options){
					.images = &image,
					.image_count = 1,
					.unit = &unit,
					.framing = choices[1] % (CST_FRAMING_DSTREAM + 1) });
}

/* The files, one after another. */
static void save_files(struct input input, const char *const *names)
{
	char separator[sizeof(FILE_SEPARATOR) - 1];

	for (size_t i = 0; names[i]; i++) {
		const uint8_t *end =
			memmem(input.bytes, input.size, FILE_SEPARATOR, sizeof(separator));
		size_t size = end ? (size_t)(end - input.bytes) : input.size;

		input_save((struct input){ input.bytes, size }, names[i]);
		input = (struct input){ input.bytes + size, input.size - size };
		input_take(&input, separator, sizeof(separator));
	}
}

void fuzz_snapshot(struct input input)
{
	save_files(input, (const char *const[]){ "snapshot.ini", "trace.ini", "cpu_0.ini",
						 "etm_0.ini", "cpu_1.ini", "etm_1.ini", NULL });
	read_capture(".", (struct cst_capture_options){ 0 });
}

void fuzz_trace_dump(struct input input)
{
	mkdir("dump", 0700);
	save_files(input, (const char *const[]){ "dump/contents.ini", "dump/trace.ini",
						 "dump/trace.bin", NULL });
	read_capture("dump", (struct cst_capture_options){ 0 });
}

void fuzz_manifest(struct input input)
{
	input_save(input, "recording/cstrace.yaml");
	read_capture("recording", (struct cst_capture_options){ 0 });
}

void fuzz_perf_data(struct input input)
{
	input_save(input, "perf.data");
	read_capture("perf.data", (struct cst_capture_options){ .symfs = "." });
}

static void read_changed(struct input input, const char *path)
{
	input_save(input, path);
	read_capture("changed", (struct cst_capture_options){ 0 });
}

void fuzz_code_log(struct input input)
{
	read_changed(input, "changed/code-log");
}

void fuzz_jitdump(struct input input)
{
	read_changed(input, "changed/jitdump");
}

void fuzz_perf_map(struct input input)
{
	read_changed(input, "changed/perf-map");
}
