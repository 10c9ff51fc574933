/* SPDX-License-Identifier: Apache-2.0 */
/* One program holds every target. libFuzzer leaves --target=NAME to it. */
#include <fcntl.h>
#include <string.h>

#include "common/util/file.h"
#include "common/util/hash-map.h"
#include "tests/fuzz/fuzz.h"

#define TARGET_OPTION "--target="

int LLVMFuzzerInitialize(const int *count, char *const *const *arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const struct target {
	const char *name;
	void (*run)(struct input input); /* NULL for a protocol */
} targets[] = {
	{ "etm4", NULL },
	{ "etm3", NULL },
	{ "ptm", NULL },
	{ "stm", NULL },
	{ "itm", NULL },
	{ "frames", fuzz_frames },
	{ "snapshot", fuzz_snapshot },
	{ "trace-dump", fuzz_trace_dump },
	{ "manifest", fuzz_manifest },
	{ "perf-data", fuzz_perf_data },
	{ "code-log", fuzz_code_log },
	{ "jitdump", fuzz_jitdump },
	{ "perf-map", fuzz_perf_map },
	{ "elf", fuzz_elf },
	{ "dwarf", fuzz_dwarf },
	{ "device-tree", fuzz_device_tree },
	{ "filters", fuzz_filters },
	{ "configuration", fuzz_configuration },
	{ "gdb-remote", fuzz_gdb_remote },
}, *target;

int LLVMFuzzerInitialize(const int *count, char *const *const *arguments)
{
	for (int i = 1; i < *count; i++)
		for (size_t k = 0; k < COUNT_OF(targets); k++)
			if (strncmp((*arguments)[i], TARGET_OPTION, strlen(TARGET_OPTION)) == 0 &&
			    strcmp((*arguments)[i] + strlen(TARGET_OPTION), targets[k].name) == 0)
				target = &targets[k];
	expect(target);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct input input = { bytes, size };

	if (target->run)
		target->run(input);
	else
		fuzz_protocol(cst_protocol_find(target->name), input);
	return 0;
}

void fuzz_fail(const char *condition)
{
	fprintf(stderr, "ERROR: expected %s\n", condition);
	abort();
}

bool input_take(struct input *input, void *value, size_t size)
{
	if (input->size < size)
		return false;
	memcpy(value, input->bytes, size);
	*input = (struct input){ input->bytes + size, input->size - size };
	return true;
}

void input_save(struct input input, const char *path)
{
	/* Some file systems flush a file that was emptied on opening. */
	cleanup_close int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	expect(fd >= 0 && file_write_all(fd, path, input.bytes, input.size, NULL) == 0 &&
	       ftruncate(fd, input.size) == 0);
}

bool succeeded(bool is_done, struct cst_error **error)
{
	expect(is_done == !*error);
	expect(is_done || (cst_error_code(*error) != CST_ERROR_NO_MEMORY &&
			   strlen(cst_error_message(*error)) > 0));
	error_clear(error);
	return is_done;
}

static uint64_t text_digest(const char *text)
{
	return text ? hash_bytes(text, strlen(text)) : 0;
}

uint64_t record_digest(const struct cst_record *record, const struct cst_block *block)
{
	const struct cst_event *event = record->event;

	switch (record->kind) {
	case CST_RECORD_RANGE:
		expect(block->instruction_count == record->instruction_count &&
		       block->instruction_count > 0 && block->last_size <= block->size);
		return record->address + block->size + block->code[0] +
		       block->code[block->size - 1];
	case CST_RECORD_GAP:
		expect(event->gap.reason < CST_GAP_REASON_COUNT);
		return event->gap.address + text_digest(event->gap.detail);
	case CST_RECORD_CONTEXT:
		return event->context.tid + text_digest(event->context.name);
	case CST_RECORD_EXCEPTION:
		return event->exception.return_address + text_digest(event->exception.name);
	case CST_RECORD_INSTRUMENTATION:
		return event->instrumentation.value;
	case CST_RECORD_SOFTWARE:
		return event->software.value + event->software.channel;
	default:
		return record->value;
	}
}
