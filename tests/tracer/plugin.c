/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A qemu-user plugin that acts as an ETMv4 tracing one AArch64 thread at EL0. Into out=DIR it
 * writes the trace, the code that ran, the mappings, and a digest of the true instruction flow.
 * It also takes trace-id=N, and timestamps=N for one every N instructions, which are the clock.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "encoder.h"

/* The part of QEMU's plugin interface, version 1, that is used here. */
struct qemu_plugin_tb;
struct qemu_plugin_insn;
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_plugin_tb *);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *, size_t);
const void *qemu_plugin_insn_data(const struct qemu_plugin_insn *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, struct qemu_plugin_tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *, void (*)(unsigned int, void *),
					  int, void *);
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void *), void *);
int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv);
int qemu_plugin_version = 1;

enum ending { FALLS_THROUGH, ALWAYS, CONDITIONAL, INDIRECT, SYSCALL };

struct block {
	uint64_t start, end;
	enum ending ending;
};

static const char *folder;
static unsigned int trace_id = 0x10;
static uint64_t timestamp_period, next_timestamp;
static FILE *trace_file, *code_file;
static const struct block *previous;

static void fail(const char *why)
{
	fprintf(stderr, "tracer: %s\n", why);
	abort();
}

/* The true flow, digested: FNV-1a over each straight run's two ends. */
static uint64_t instructions, digest = 0xcbf29ce484222325, run_start, run_end;

static void close_run(void)
{
	if (run_end != run_start) {
		digest = (digest ^ run_start) * 0x100000001b3;
		digest = (digest ^ run_end) * 0x100000001b3;
	}
}

static void record_truth(const struct block *block)
{
	if (block->start != run_end) {
		close_run();
		run_start = block->start;
	}
	run_end = block->end;
	instructions += (block->end - block->start) / 4;
}

static void stamp(void)
{
	if (timestamp_period)
		put_timestamp(instructions);
	next_timestamp = instructions + timestamp_period;
}

static void trace_branch(uint64_t target)
{
	put_atom(previous->ending != CONDITIONAL || target != previous->end);
	if (previous->ending == INDIRECT)
		put_address(target);
	if (encoder_needs_sync()) {
		put_sync();
		put_address_with_context(target);
	}
	if (timestamp_period && instructions >= next_timestamp)
		stamp();
}

static void on_block(unsigned int cpu, void *data)
{
	const struct block *block = data;

	if (cpu != 0)
		fail("threads are not supported");
	if (previous && previous->ending == FALLS_THROUGH && previous->end != block->start)
		fail("a signal can arrive only in a system call");
	if (!previous || previous->ending == SYSCALL) {
		if (previous)
			put_syscall(previous->end);
		else
			put_sync();
		put_trace_on();
		put_address_with_context(block->start);
		stamp();
	} else if (previous->ending != FALLS_THROUGH) {
		trace_branch(block->start);
	}
	record_truth(block);
	previous = block;
}

static enum ending classify(uint32_t opcode)
{
	if ((opcode & 0x7c000000) == 0x14000000 || (opcode & 0xfffff0ff) == 0xd50330df)
		return ALWAYS; /* B, BL, ISB */
	if ((opcode & 0xff000000) == 0x54000000 || (opcode & 0x7c000000) == 0x34000000)
		return CONDITIONAL; /* B.cond, CBZ, CBNZ, TBZ, TBNZ */
	if ((opcode & 0xfe000000) == 0xd6000000)
		return INDIRECT;
	return (opcode & 0xffe0001f) == 0xd4000001 ? SYSCALL : FALLS_THROUGH;
}

static void on_translation(uint64_t plugin, struct qemu_plugin_tb *tb)
{
	uint64_t start = qemu_plugin_tb_vaddr(tb), size = 4 * qemu_plugin_tb_n_insns(tb);
	struct block *block = malloc(sizeof(*block));
	uint32_t opcode = 0;

	(void)plugin;
	if (!block)
		fail("out of memory");
	fprintf(code_file, "%" PRIx64 " ", start);
	for (size_t i = 0; i < size / 4; i++) {
		memcpy(&opcode, qemu_plugin_insn_data(qemu_plugin_tb_get_insn(tb, i)), 4);
		fprintf(code_file, "%08x", __builtin_bswap32(opcode));
	}
	fputc('\n', code_file);
	*block = (struct block){ start, start + size, classify(opcode) };
	qemu_plugin_register_vcpu_tb_exec_cb(tb, on_block, 0, block);
}

static FILE *create(const char *name)
{
	char path[4096];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	file = fopen(path, "we");
	if (!file)
		fail("cannot create a file in the output folder");
	return file;
}

static void finish(FILE *file)
{
	if (ferror(file) || fclose(file) != 0)
		fail("cannot write to the output folder");
}

static void on_exit_of_guest(uint64_t plugin, void *data)
{
	FILE *truth = create("truth.txt"), *maps = create("maps.tmp");
	FILE *self = fopen("/proc/self/maps", "re");

	(void)plugin, (void)data;
	if (!self || !previous)
		fail("the program did not start, or /proc is missing");
	put_syscall(previous->end);
	stamp();
	encoder_finish();
	close_run();
	fprintf(truth, "0x%x %" PRIu64 " %016" PRIx64 "\n", trace_id, instructions, digest);
	for (int c; (c = getc(self)) != EOF;)
		putc(c, maps);
	finish(self);
	finish(truth);
	finish(maps);
	finish(trace_file);
	finish(code_file);
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv)
{
	(void)info;
	for (int i = 0; i < argc; i++) {
		if (strncmp(argv[i], "out=", 4) == 0)
			folder = strdup(argv[i] + 4);
		else if (sscanf(argv[i], "trace-id=%u", &trace_id) != 1 &&
			 sscanf(argv[i], "timestamps=%" SCNu64, &timestamp_period) != 1)
			return -1;
	}
	if (!folder)
		return -1;
	trace_file = create("cstrace.bin");
	code_file = create("code.tmp");
	encoder_start(trace_file, trace_id);
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	qemu_plugin_register_atexit_cb(plugin, on_exit_of_guest, NULL);
	return 0;
}
