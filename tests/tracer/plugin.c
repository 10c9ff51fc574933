/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A qemu-user plugin that acts as an ETMv4 tracing one AArch64 thread at EL0. Into out=DIR it
 * writes the trace, the code that ran, the mappings, and a digest of the true instruction flow.
 * Its other options are those of tracer.Settings. Instructions are the clock and the cycles.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "encoder.h"
#include "speculation.h"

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
	bool is_call;
	uint8_t predictor;
};

enum { SYNC_PERIOD = 4096, RETURN_STACK_DEPTH = 8 };

static struct {
	uint64_t trace_id, framed, timestamps, cycles, return_stack, speculation, fragment, limit;
} settings;

static const char *folder;
static uint64_t next_timestamp, counted_cycles;
static FILE *trace_file, *code_file, *fragment_file;
static struct block *previous;

static void fail(const char *why)
{
	fprintf(stderr, "tracer: %s\n", why);
	abort();
}

/* The true flow, digested: FNV-1a over each straight run's two ends. */
static uint64_t instructions, jumps, digest = 0xcbf29ce484222325, run_start, run_end;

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
		jumps += run_end != 0;
		run_start = block->start;
	}
	run_end = block->end;
	instructions += (block->end - block->start) / 4;
}

static void stamp(void)
{
	if (settings.timestamps)
		put_timestamp(instructions, instructions - counted_cycles);
	next_timestamp = instructions + settings.timestamps;
}

static uint64_t returns[RETURN_STACK_DEPTH]; /* newest first; 0 is none */

/* Whether a decoder's own return stack gives the branch's target. */
static bool return_stack_predicts(uint64_t target)
{
	size_t kept = sizeof(returns) - sizeof(*returns);

	if (previous->is_call) {
		memmove(returns + 1, returns, kept);
		returns[0] = previous->end;
	} else if (previous->ending == INDIRECT && returns[0] == target) {
		memmove(returns, returns + 1, kept);
		returns[RETURN_STACK_DEPTH - 1] = 0;
		return true;
	}
	return false;
}

static void restart_at(uint64_t address)
{
	put_address_with_context(address);
	memset(returns, 0, sizeof(returns));
}

static void trace_syscall(void)
{
	put_syscall(previous->end);
	if (settings.speculation)
		speculation_settle(1);
}

static void end_fragment(void)
{
	encoder_flush();
	fprintf(fragment_file, "%ld\n", ftell(trace_file));
}

static void write_results(void);

static void synchronise(uint64_t target)
{
	if (settings.speculation)
		speculation_settle(0);
	if (settings.limit && (uint64_t)ftell(trace_file) >= settings.limit) {
		write_results();
		_exit(0);
	}
	if (settings.fragment)
		end_fragment();
	put_sync();
	if (settings.fragment)
		put_trace_on();
	restart_at(target);
}

static void trace_branch(uint64_t target)
{
	bool is_conditional = previous->ending == CONDITIONAL;
	bool taken = !is_conditional || target != previous->end;
	bool needs_sync = encoder_bytes_since_sync() >= (settings.fragment ?: SYNC_PERIOD);
	bool is_implied = settings.return_stack && !needs_sync && return_stack_predicts(target);

	if (settings.speculation)
		speculate_branch(is_conditional ? &previous->predictor : NULL, taken);
	else
		put_atom(taken);
	if (settings.cycles && instructions - counted_cycles >= settings.cycles) {
		put_cycle_count(instructions - counted_cycles);
		counted_cycles = instructions;
	}
	if (previous->ending == INDIRECT && !is_implied)
		put_address(target);
	if (needs_sync)
		synchronise(target);
	if (settings.timestamps && instructions >= next_timestamp)
		stamp();
}

static void on_block(unsigned int cpu, void *data)
{
	struct block *block = data;

	if (cpu != 0)
		fail("threads are not supported");
	if (previous && previous->ending == FALLS_THROUGH && previous->end != block->start)
		fail("a signal can arrive only in a system call");
	if (!previous || previous->ending == SYSCALL) {
		if (previous)
			trace_syscall();
		else
			put_sync();
		put_trace_on();
		restart_at(block->start);
		stamp();
	} else if (previous->ending != FALLS_THROUGH) {
		trace_branch(block->start);
	}
	record_truth(block);
	previous = block;
}

static bool is_call(uint32_t opcode)
{
	return (opcode & 0xfc000000) == 0x94000000 || (opcode & 0xfffffc1f) == 0xd63f0000;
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
	*block = (struct block){ start, start + size, classify(opcode), is_call(opcode), 0 };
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

static void write_results(void)
{
	FILE *truth = create("truth.txt"), *maps = create("maps.tmp"), *count = create("jumps.tmp");
	FILE *self = fopen("/proc/self/maps", "re");

	if (!self)
		fail("/proc is missing");
	end_fragment();
	close_run();
	fprintf(truth, "0x%" PRIx64 " %" PRIu64 " %016" PRIx64 "\n", settings.trace_id,
		instructions, digest);
	fprintf(count, "%" PRIu64 "\n", jumps);
	for (int c; (c = getc(self)) != EOF;)
		putc(c, maps);
	finish(self);
	finish(truth);
	finish(count);
	finish(maps);
	finish(trace_file);
	finish(code_file);
	finish(fragment_file);
}

static void on_exit_of_guest(uint64_t plugin, void *data)
{
	(void)plugin, (void)data;
	if (!previous)
		fail("the program did not start");
	trace_syscall();
	stamp();
	write_results();
}

#define READ_SETTING(text, name) (sscanf(text, #name "=%" SCNu64, &settings.name) == 1)

static bool read_setting(const char *text)
{
	return READ_SETTING(text, trace_id) || READ_SETTING(text, framed) ||
	       READ_SETTING(text, timestamps) || READ_SETTING(text, cycles) ||
	       READ_SETTING(text, return_stack) || READ_SETTING(text, speculation) ||
	       READ_SETTING(text, fragment) || READ_SETTING(text, limit);
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv)
{
	(void)info;
	for (int i = 0; i < argc; i++) {
		if (strncmp(argv[i], "out=", 4) == 0)
			folder = strdup(argv[i] + 4);
		else if (!read_setting(argv[i]))
			return -1;
	}
	if (!folder)
		return -1;
	trace_file = create("cstrace.bin");
	code_file = create("code.tmp");
	fragment_file = create("fragments.tmp");
	encoder_start(trace_file, settings.framed ? settings.trace_id : 0, settings.cycles);
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	qemu_plugin_register_atexit_cb(plugin, on_exit_of_guest, NULL);
	return 0;
}
