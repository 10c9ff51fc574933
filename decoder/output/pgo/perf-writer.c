/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps to the records and fields that AutoFDO's older reader knows. */
#include "decoder/output/pgo/perf-writer.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

#include <cstrace/image.h>

#include "common/format/perf-records.h"

#define KERNEL_MAP "[kernel.kallsyms]"
#define MAGIC 0x32454c4946524550 /* PERFILE2 */
#define PAIR(low, high) ((uint32_t)(low) | (uint64_t)(high) << 32)
#define WORDS(...) (const uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }) / 8

enum {
	HEADER_SIZE = 104,
	PIPE_HEADER_SIZE = 16,
	SECTION_SIZE = 16,
	ATTRIBUTE_SIZE = PERF_ATTR_SIZE_VER2,
	DATA_OFFSET = HEADER_SIZE + ATTRIBUTE_SIZE + SECTION_SIZE,
	MACHINE_SIZE = 16,
	FEATURE_BRANCH_STACK = 15,
	FEATURES = 1 << FEATURE_BUILD_IDS | 1 << FEATURE_MACHINE | 1 << FEATURE_BRANCH_STACK,
};

static void write_words(struct writer *out, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		writer_bytes(out, &(uint64_t){ htole64(words[i]) }, sizeof(*words));
}

static uint64_t record_header(uint32_t type, uint16_t misc, size_t size)
{
	return PAIR(type, misc | size << 16);
}

/* Gives the size of a record that ends in @text. */
static size_t write_record(struct writer *out, uint32_t type, uint16_t misc, const uint64_t *words,
			   size_t count, const char *text)
{
	size_t length = strnlen(text, PATH_MAX - 1), padding = 8 - length % 8;
	size_t size = RECORD_HEADER_SIZE + 8 * count + length + padding;

	write_words(out, WORDS(record_header(type, misc, size)));
	write_words(out, words, count);
	writer_bytes(out, text, length);
	writer_bytes(out, &(uint64_t){ 0 }, padding);
	return size;
}

static uint16_t mode_of(uint64_t address)
{
	return is_kernel_address(address) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

/* perf warns of the kernel's missing map unless the event says that it left the kernel out. */
static void write_attribute(struct writer *out, bool has_kernel)
{
	const uint64_t exclude_kernel = 1 << 5;
	const uint64_t words[ATTRIBUTE_SIZE / 8] = {
		PAIR(PERF_TYPE_HARDWARE, ATTRIBUTE_SIZE),
		PERF_COUNT_HW_INSTRUCTIONS,
		SAMPLE_PERIOD,
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
			PERF_SAMPLE_BRANCH_STACK,
		[5] = has_kernel ? 0 : exclude_kernel,
		[offsetof(struct perf_event_attr, branch_sample_type) / 8] = PERF_SAMPLE_BRANCH_ANY,
	};

	write_words(out, words, COUNT_OF(words));
}

/* As a feature holds it: the length, then the text. */
static void write_machine(struct writer *out)
{
	const char name[MACHINE_SIZE - sizeof(uint32_t)] = "aarch64";

	writer_bytes(out, &(uint32_t){ htole32(sizeof(name)) }, sizeof(uint32_t));
	writer_bytes(out, name, sizeof(name));
}

static void write_stream_header(struct writer *out)
{
	const size_t start = RECORD_HEADER_SIZE + sizeof(uint64_t);

	write_words(out, WORDS(MAGIC, PIPE_HEADER_SIZE));
	write_words(out, WORDS(record_header(RECORD_ATTRIBUTE, 0, start + ATTRIBUTE_SIZE)));
	write_attribute(out, true);
	write_words(out, WORDS(1)); /* the event's ID */
	write_words(out,
		    WORDS(record_header(RECORD_FEATURE, 0, start + MACHINE_SIZE), FEATURE_MACHINE));
	write_machine(out);
}

int perf_writer_start(struct perf_writer *writer, struct cst_error **error)
{
	static const char blank_header[DATA_OFFSET];
	struct writer *out = writer->out;

	writer->is_stream =
		lseek(out->fd, 0, SEEK_CUR) != 0 || (fcntl(out->fd, F_GETFL) & O_APPEND);
	if (writer->is_stream)
		write_stream_header(out);
	else
		writer_bytes(out, blank_header, sizeof(blank_header));
	return writer_init_memory(&writer->build_ids, error);
}

void perf_writer_name(struct perf_writer *writer, int32_t pid, int32_t tid, const char *name)
{
	char cut[16];

	snprintf(cut, sizeof(cut), "%s", name);
	writer->data_size += write_record(writer->out, RECORD_COMM, 0, WORDS(PAIR(pid, tid)), cut);
}

static void list_build_id(struct perf_writer *writer, const char *id, const char *path,
			  uint16_t mode)
{
	struct writer *out = writer->is_stream ? writer->out : &writer->build_ids;
	struct hash_entry *entry = hash_map_put(&writer->listed_ids, hash_bytes(id, strlen(id)),
						hash_bytes(path, strlen(path)));
	size_t size = MIN(strlen(id) / 2, PERF_BUILD_ID_SIZE), length = strnlen(path, PATH_MAX - 1);
	size_t padding = 8 - (length + 4) % 8;
	uint8_t bytes[PERF_BUILD_ID_SIZE + 4] = { [PERF_BUILD_ID_SIZE] = size };
	int32_t host_pid = -1;

	if (!entry)
		return writer_fail(writer->out, ENOMEM);
	if (entry->number++)
		return;
	for (size_t i = 0; i < size; i++)
		bytes[i] = strtoul((char[]){ id[2 * i], id[2 * i + 1], 0 }, NULL, 16);
	write_words(out, WORDS(record_header(RECORD_BUILD_ID, mode | MISC_BUILD_ID_SIZE,
					     RECORD_HEADER_SIZE + sizeof(host_pid) + sizeof(bytes) +
						     length + padding)));
	writer_bytes(out, &host_pid, sizeof(host_pid));
	writer_bytes(out, bytes, sizeof(bytes));
	writer_bytes(out, path, length);
	writer_bytes(out, &(uint64_t){ 0 }, padding);
}

/* perf learns where the kernel ran from one symbol: the map ends in its name, and has its address.
 */
static void map_kernel(struct perf_writer *writer, const struct code_mapping *mapping)
{
	struct cst_symbol symbol;
	bool is_known = cst_image_find_symbol(mapping->image, "_stext", &(size_t){ 0 }, &symbol);
	uint64_t address = is_known ? mapping->address - mapping->offset + symbol.offset : 0;

	writer->data_size += write_record(
		writer->out, RECORD_MMAP, PERF_RECORD_MISC_KERNEL,
		WORDS(PAIR(-1, 0), mapping->address, mapping->size, address), KERNEL_MAP "_stext");
}

void perf_writer_map(struct perf_writer *writer, int32_t pid, const struct code_mapping *mapping)
{
	const struct cst_image *image = mapping->image;
	const char *id = cst_image_build_id(image), *path = cst_image_path(image);
	uint16_t mode = mode_of(mapping->address);
	/* Naming the file that was decoded lets perf find the symbols on this host. */
	cleanup_free char *file = path[0] == '[' ? NULL : realpath(cst_image_file(image), NULL);
	bool is_kernel = is_kernel_address(mapping->address) && (!cst_image_is_module(image));

	writer->has_kernel |= is_kernel_address(mapping->address);
	path = is_kernel ? KERNEL_MAP : file ?: path;
	if (id)
		list_build_id(writer, id, path, mode);
	if (is_kernel)
		return map_kernel(writer, mapping);
	pid = is_kernel_address(mapping->address) ? -1 : pid;
	writer->data_size += write_record(writer->out, RECORD_MMAP2, mode,
					  WORDS(PAIR(pid, MAX(pid, 0)), mapping->address,
						mapping->size, mapping->offset, 0, 0, 0,
						PAIR(PROT_READ | PROT_EXEC, MAP_PRIVATE)),
					  path);
}

void perf_writer_sample(struct perf_writer *writer, const struct branch_sample *sample)
{
	const uint64_t fields[] = { sample->address, PAIR(sample->pid, sample->tid),
				    MAX(sample->cpu, 0), SAMPLE_PERIOD, sample->branch_count };
	size_t stack_size = sample->branch_count * sizeof(*sample->branches);
	size_t size = RECORD_HEADER_SIZE + sizeof(fields) + stack_size;

	write_words(writer->out,
		    WORDS(record_header(RECORD_SAMPLE, mode_of(sample->address), size)));
	write_words(writer->out, fields, COUNT_OF(fields));
	writer_bytes(writer->out, sample->branches, stack_size);
	writer->data_size += size;
	writer->samples++;
}

static int fill_header(const struct perf_writer *writer, struct cst_error **error)
{
	const uint64_t entry_size = ATTRIBUTE_SIZE + SECTION_SIZE;
	cleanup_writer struct writer header = { 0 };

	if (writer_init_memory(&header, error) < 0)
		return -1;
	write_words(&header, WORDS(MAGIC, HEADER_SIZE, entry_size, HEADER_SIZE, entry_size));
	write_words(&header, WORDS(DATA_OFFSET, writer->data_size, 0, 0));
	write_words(&header, WORDS(FEATURES, 0, 0, 0));
	write_attribute(&header, writer->has_kernel);
	write_words(&header, WORDS(0, 0)); /* a lone event needs no IDs */
	errno = ENOSPC;
	if (pwrite(writer->out->fd, header.buffer, DATA_OFFSET, 0) != DATA_OFFSET)
		return error_from_errno(error, errno, "cannot write %s", writer->out->name);
	return 0;
}

int perf_writer_finish(struct perf_writer *writer, struct cst_error **error)
{
	uint64_t ids_offset = DATA_OFFSET + writer->data_size + (uint64_t)3 * SECTION_SIZE;
	size_t ids_size = writer_size(&writer->build_ids);

	if (writer->is_stream)
		return 0;
	write_words(writer->out, WORDS(ids_offset, ids_size, ids_offset + ids_size, MACHINE_SIZE,
				       ids_offset + ids_size + MACHINE_SIZE, 0));
	writer_bytes(writer->out, writer->build_ids.buffer, ids_size);
	write_machine(writer->out);
	if (writer_check(&writer->build_ids, error) < 0 || writer_flush(writer->out, error) < 0)
		return -1;
	return fill_header(writer, error);
}

void perf_writer_release(struct perf_writer *writer)
{
	writer_release(&writer->build_ids);
	hash_map_free(&writer->listed_ids);
}
