/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/code/kernel-watch.h"

#include <linux/hw_breakpoint.h>
#include <sys/epoll.h>

#include "daemon/code/sentries.h"
#include "daemon/hw/clock.h"
#include "daemon/hw/kernel-areas.h"
#include "daemon/hw/tracepoint.h"

#define POLL_PERIOD (20 * MILLISECOND)
#define UNNAMED_PROGRAM "bpf_program"

enum {
	RECORD_KSYMBOL = 17,
	KSYMBOL_UNREGISTER = 1,
	MAX_LATE_BYTES = 128 << 20,
	MAX_LATE_COUNT = 4096,
	PC_REGISTER = 32,
	/* Where a breakpoint's sample has each of its facts. A module's has only the time. */
	SAMPLE_TIME = 8,
	SAMPLE_X0 = 24,
	SAMPLE_X1 = 32,
	SAMPLE_X2 = 40,
	SAMPLE_PC = 48,
};

struct kernel_watch {
	const struct kernel_text *text;
	struct kcore kcore;
	struct perf_set events;
	struct sentries *sentries;
	struct kernel_changes changes;
	uint64_t late_bytes;
	uint64_t report_time; /* of the report that is being handled */
	bool sees_new_code;
};

static void late_code_free(struct late_code *code)
{
	free(code->module);
	free(code->symbol);
	free(code->bytes);
}

static void drop_oldest(struct kernel_watch *watch)
{
	struct late_code *all = watch->changes.late.items;

	kernel_pokes_cover(&watch->changes.pokes, CODE_UNKNOWN, all->address, all->size,
			   all->time_ns);
	watch->late_bytes -= all->size;
	late_code_free(all);
	memmove(all, all + 1, --watch->changes.late.count * sizeof(*all));
}

/* Memory that has been freed reads as zeros, or is filled with one trapping instruction. */
static bool holds_code(const struct late_code *code)
{
	return code->size > 4 && memcmp(code->bytes, code->bytes + 4, code->size - 4) != 0;
}

static void add_late(struct kernel_watch *watch, const char *module, const char *symbol,
		     uint64_t address, uint64_t size)
{
	struct late_code code = { .module = strdup(module),
				  .symbol = symbol ? strdup(symbol) : NULL,
				  .time_ns = watch->report_time,
				  .address = address,
				  .entry = address,
				  .size = size,
				  .bytes = size <= MAX_LATE_BYTES ? malloc(size) : NULL,
				  .build_id = kernel_text_build_id(watch->kcore.root, module) };
	bool is_kept = code.module && code.bytes &&
		       kcore_read(&watch->kcore, address, code.bytes, size) && holds_code(&code) &&
		       array_append(&watch->changes.late, code);

	kernel_pokes_cover(&watch->changes.pokes, is_kept ? CODE_AS_MAPPED : CODE_UNKNOWN, address,
			   size, code.time_ns);
	if (!is_kept)
		return late_code_free(&code);
	watch->late_bytes += size;
	while (watch->late_bytes > MAX_LATE_BYTES || watch->changes.late.count > MAX_LATE_COUNT)
		drop_oldest(watch);
}

static void add_module(void *watch, const char *module, uint64_t address, uint64_t size)
{
	add_late(watch, module, NULL, address, size);
}

static void take_sample(struct kernel_watch *watch, struct span sample)
{
	const uint64_t *writers = watch->text->writers;
	uint64_t pc = span_u64(sample, SAMPLE_PC), address = span_u64(sample, SAMPLE_X0);

	watch->report_time = span_u64(sample, SAMPLE_TIME);
	if (!pc)
		kernel_areas_of_new_modules(&watch->kcore, add_module, watch);
	else if (pc == writers[WRITES_WORD])
		kernel_pokes_add(&watch->changes.pokes, address, span_u32(sample, SAMPLE_X1),
				 watch->report_time);
	else if (pc == writers[COPIES_CODE])
		add_late(watch, "bpf", UNNAMED_PROGRAM, address, span_u64(sample, SAMPLE_X2));
}

/* The name of a program can come long after its code. False if that was not seen. */
static bool name_program(struct kernel_watch *watch, uint64_t address, char **symbol)
{
	for (size_t i = watch->changes.late.count; i-- > 0;) {
		struct late_code *code = &watch->changes.late.items[i];

		if (address - code->address >= code->size)
			continue;
		if (!code->symbol || strcmp(code->symbol, UNNAMED_PROGRAM) != 0)
			return false;
		free(code->symbol);
		code->symbol = TAKE(*symbol);
		code->entry = address;
		return true;
	}
	return false;
}

/* The kernel names BPF programs and trampolines. A page for kprobes is named while still empty. */
static void take_symbol(struct kernel_watch *watch, const struct perf_record *record)
{
	struct span name = span_text(span_from(record->body, 16));
	cleanup_free char *symbol = strndup((const char *)name.bytes, name.size);
	uint32_t word = span_u32(record->body, 12), type = word & 0xffff, flags = word >> 16;
	uint64_t address = span_u64(record->body, 0);

	watch->report_time = record->trailer.time_ns;
	if (symbol && !(flags & KSYMBOL_UNREGISTER) && type == PERF_RECORD_KSYMBOL_TYPE_BPF &&
	    !name_program(watch, address, &symbol))
		add_late(watch, "bpf", symbol, address, span_u32(record->body, 8));
}

static void take_reports(void *context)
{
	struct kernel_watch *watch = context;
	struct ring_record next;

	while (perf_set_next(&watch->events, NEVER, &next)) {
		if (next.record.type == RECORD_SAMPLE)
			take_sample(watch, next.record.body);
		else if (next.record.type == RECORD_KSYMBOL)
			take_symbol(watch, &next.record);
		else if (next.record.type == RECORD_LOST)
			watch->sees_new_code = false;
	}
}

static uint64_t take_turn(void *watch)
{
	take_reports(watch);
	return now_ns() + POLL_PERIOD;
}

/*
 * Waking a sentry takes an interrupt. If that comes before the kernel has stepped over the
 * breakpoint, the breakpoint fires again, without end. So only code that runs with interrupts
 * masked may wake one.
 */
static bool break_at(struct perf_set *events, uint64_t address, bool wakes)
{
	struct perf_event_attr attributes = perf_attributes(PERF_TYPE_BREAKPOINT, EVERY_THREAD);

	attributes.bp_type = HW_BREAKPOINT_X;
	attributes.bp_addr = address;
	attributes.bp_len = HW_BREAKPOINT_LEN_4;
	attributes.sample_period = 1;
	attributes.wakeup_events = wakes;
	attributes.sample_type |= PERF_SAMPLE_REGS_INTR;
	attributes.sample_regs_intr = 7 | 1ULL << PC_REGISTER;
	return address && perf_set_add_each_cpu(events, &attributes, EVERY_THREAD, NULL) == 0;
}

static bool watch_modules(struct perf_set *events)
{
	struct perf_event_attr attributes = perf_attributes(PERF_TYPE_TRACEPOINT, EVERY_THREAD);
	unsigned int id = 0;
	cleanup_free char *format = tracepoint_format("module/module_load", &id, NULL);

	attributes.config = id;
	attributes.sample_period = attributes.wakeup_events = 1;
	return format && perf_set_add_each_cpu(events, &attributes, EVERY_THREAD, NULL) == 0;
}

/* Any of these may be refused. False if nothing will wake a sentry for a new BPF program. */
static bool open_events(struct kernel_watch *watch)
{
	struct perf_event_attr attributes = perf_dummy_attributes(EVERY_THREAD);
	const uint64_t *writers = watch->text->writers;

	/* The first event decides that a ring wakes its sentry only when it is half full. */
	attributes.watermark = attributes.wakeup_watermark = 0;
	attributes.ksymbol = 1;
	perf_set_add_each_cpu(&watch->events, &attributes, EVERY_THREAD, NULL);
	break_at(&watch->events, writers[WRITES_WORD], false);
	watch->sees_new_code = watch_modules(&watch->events);
	return break_at(&watch->events, writers[COPIES_CODE], false) &&
	       break_at(&watch->events, writers[COPIES_PAGE], true);
}

DEFINE_CLEANUP(struct kernel_watch *, kernel_watch_free)

struct kernel_watch *kernel_watch_start(const struct kernel_text *text, int root,
					struct cst_error **error)
{
	CLEANUP(kernel_watch_free) struct kernel_watch *watch = malloc(sizeof(*watch));
	struct sentry_duties duties = { .on_report = take_reports,
					.context = watch,
					.meets_pauses = true };

	if (!watch)
		return (void)error_no_memory(error), NULL;
	*watch = (struct kernel_watch){ .text = text,
					.kcore = { root, -1, NULL },
					.events.epoll = epoll_create1(EPOLL_CLOEXEC),
					.changes.pokes.last_check = text->time_ns };
	if (kcore_open(&watch->kcore, error) < 0)
		return NULL;
	if (!open_events(watch))
		duties.on_timer = take_turn;
	return sentries_start(&watch->sentries, &watch->events, duties, error) < 0 ? NULL
										   : TAKE(watch);
}

void kernel_watch_free(struct kernel_watch *watch)
{
	if (!watch)
		return;
	sentries_stop(watch->sentries);
	perf_set_free(&watch->events);
	close_at_exit(&watch->events.epoll);
	kcore_close(&watch->kcore);
	kernel_pokes_free(&watch->changes.pokes);
	array_for_each(code, &watch->changes.late)
		late_code_free(code);
	array_free(&watch->changes.late);
	free(watch);
}

size_t kernel_watch_count_changes(struct kernel_watch *watch)
{
	size_t count;

	sentries_lock(watch->sentries);
	take_reports(watch);
	count = watch->changes.pokes.log.count;
	sentries_unlock(watch->sentries);
	return count;
}

int kernel_watch_visit(struct kernel_watch *watch,
		       int (*visit)(void *context, const struct kernel_changes *changes,
				    struct cst_error **error),
		       void *context, struct cst_error **error)
{
	struct kernel_pokes *pokes = &watch->changes.pokes;
	uint64_t start = now_ns();
	int result;

	sentries_lock(watch->sentries);
	take_reports(watch);
	array_for_each(mapping, &watch->text->mappings) {
		const struct code_file *copy = code_files_get(&watch->text->files, mapping->image);

		if (strcmp(copy->path, "[" KPTI_IMAGE "]") != 0)
			kernel_pokes_check(pokes, &watch->kcore, copy, watch->sees_new_code);
	}
	pokes->last_check = start;
	result = visit(context, &watch->changes, error);
	sentries_unlock(watch->sentries);
	return result;
}
