/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/crash-view.h"

#include "decoder/output/listing/fields.h"
#include "decoder/output/listing/format.h"

enum { SHOWN_BRANCHES = 24, FIRST_REACH = 1 << 12, REACH_GROWTH = 8 };

static bool is_branch_step(const struct cst_record *record)
{
	return record->kind == CST_RECORD_RANGE && is_taken_branch(record);
}

/* A tight loop would fill the whole view, so its further trips are only counted. */
static bool is_repeat(struct crash_view *view, const struct cst_record *record)
{
	const struct cst_record *previous = &view->previous;

	if (record->kind == CST_RECORD_TIMESTAMP || record->kind == CST_RECORD_CYCLES)
		return view->repeats > 0;
	if (!view->last && is_branch_step(record) && is_branch_step(previous) &&
	    record->address == previous->address && record->block == previous->block) {
		view->repeats++;
		return true;
	}
	view->previous = *record;
	view->repeats = 0;
	return false;
}

static uint64_t steps_of(const struct crash_view *view, const struct cst_record *record)
{
	return view->last ? record->instruction_count : is_branch_step(record);
}

static int count_steps(void *context, const struct cst_record *records, size_t count,
		       UNUSED struct cst_error **error)
{
	struct crash_view *view = context;

	for (size_t i = 0; i < count; i++)
		view->steps += is_repeat(view, &records[i]) ? 0 : steps_of(view, &records[i]);
	return 0;
}

static int narrow(struct crash_view *view, struct passes *passes, cst_position begin,
		  struct cst_error **error)
{
	struct cst_decoder *decoder = passes->restart(passes, NULL, error);
	cst_position end = view->site->position;

	view->flow = decoder;
	view->previous = (struct cst_record){ 0 };
	view->repeats = 0;
	return decoder ? cst_decoder_narrow(decoder, begin, end, end - 1, error) : -1;
}

int crash_view_prepare(struct crash_view *view, struct passes *passes, struct cst_decoder *spare,
		       struct cst_error **error)
{
	uint64_t wanted = view->last ?: SHOWN_BRANCHES;
	cst_position end = view->site->position, begin = end;

	view->is_recorded = cst_capture_crash(view->capture, &view->crash);
	view->decoder = spare;
	view->stacks = cst_stacks_new(NULL, error);
	if (!spare || !view->stacks || cst_stacks_start(view->stacks, spare, error) < 0 ||
	    cst_stacks_seek(view->stacks, spare, end, error) < 0)
		return -1;
	for (uint64_t reach = FIRST_REACH; begin && view->steps < wanted; reach *= REACH_GROWTH) {
		begin = end - MIN(end, reach);
		view->steps = 0;
		if (narrow(view, passes, begin, error) < 0 ||
		    passes->pump(passes, count_steps, view, error) < 0)
			return -1;
	}
	view->to_hide = view->steps - MIN(view->steps, wanted);
	return narrow(view, passes, begin, error);
}

/* "" for a death that was no signal. */
static const char *signal_of(const struct crash_view *view)
{
	return view->is_recorded && view->crash.name ? view->crash.name : "";
}

static void print_heading(const struct crash_view *view, const struct cst_thread *thread)
{
	const struct cst_crash_site *site = view->site;
	const struct cst_crash *crash = &view->crash;
	struct fields fields = { .kind = "crash" };

	if (!view->is_recorded)
		fields_add_text(&fields, "cause", FIELD_WORD, site->is_oops ? "oops" : "fault");
	else if (crash->name)
		fields_add_text(&fields, "signal", FIELD_WORD, crash->name);
	else
		fields_append(&fields, "signal_number", FIELD_NUMBER, crash->signal);
	fields_add_thread(&fields, thread);
	fields_add_text(&fields, "exception", FIELD_WORD, site->exception);
	if (site->exception || crash->has_pc)
		fields_append(&fields, "pc", FIELD_HEX, crash->has_pc ? crash->pc : site->address);
	if (crash->has_address)
		fields_append(&fields, "address", FIELD_HEX, crash->address);
	if (view->is_recorded && cst_capture_has_clock(view->capture))
		fields_append(&fields, "seconds", FIELD_SECONDS, crash->time);
	printer_notice(view->printer, thread->source, &fields);
}

static void print_trigger(const struct crash_view *view, const struct cst_thread *thread)
{
	struct fields fields = { .kind = "trigger" };

	fields_add_text(&fields, "name", FIELD_TEXT, view->site->trigger);
	fields_add_thread(&fields, thread);
	fields_add_text(&fields, "cause", FIELD_TEXT, view->site->cause);
	printer_notice(view->printer, thread->source, &fields);
}

static void print_step(struct crash_view *view, const struct cst_record *record)
{
	uint64_t repeats = view->repeats, steps = steps_of(view, record);
	struct fields loop = { .kind = "loop" };

	if (is_repeat(view, record))
		return;
	if (view->to_hide) {
		if (steps <= view->to_hide)
			printer_hide(view->printer, record, 1);
		else
			printer_show_end(view->printer, record, steps - view->to_hide);
		view->to_hide -= MIN(steps, view->to_hide);
		return;
	}
	if (repeats && view->has_shown) {
		fields_append(&loop, "trips", FIELD_NUMBER, repeats + 1);
		printer_notice(view->printer, record->source, &loop);
	}
	printer_show(view->printer, record, 1);
	view->has_shown |= steps > 0;
}

static int print_steps(void *context, const struct cst_record *records, size_t count,
		       UNUSED struct cst_error **error)
{
	struct crash_view *view = context;
	const struct cst_record *last = &records[count - 1];
	bool is_fatal = view->site->exception && last->kind == CST_RECORD_EXCEPTION &&
			cst_decoder_position(view->flow) == view->site->position;

	printer_mark_fatal(view->printer, is_fatal ? last : NULL, signal_of(view));
	for (size_t i = 0; i < count; i++)
		print_step(view, &records[i]);
	return 0;
}

static int print_stack(const struct crash_view *view, const struct cst_thread *thread,
		       struct cst_error **error)
{
	struct printed_stack stack = { .thread = thread };
	ssize_t count = cst_stacks_frames(view->stacks, thread, &stack.frames, error);

	stack.count = MAX(count, 0);
	if (thread->index == view->site->thread && !view->site->trigger) {
		stack.signal = signal_of(view);
		/* The heading has named the exception, and the frame that matters is the one
		 * beneath. */
		if (view->site->exception && stack.count > 1) {
			stack.frames++;
			stack.count--;
		}
	}
	if (stack.count)
		printer_stack(view->printer, thread->source, &stack);
	return (int)MIN(count, 0);
}

/* The threads of a dying process exit after the crash. */
static bool had_exited(const struct crash_view *view, const struct cst_recorded_thread *recorded,
		       size_t count, int32_t tid)
{
	bool has_exited = false;

	for (size_t i = 0; view->is_recorded && i < count; i++)
		if (recorded[i].tid == tid && recorded[i].first_time <= view->crash.time)
			has_exited = recorded[i].last_time < view->crash.time;
	return has_exited;
}

/* The rest of the process; for the kernel, or where no process is known, what each CPU ran. */
static bool is_bystander(const struct crash_view *view, const struct cst_thread *victim,
			 const struct cst_thread *thread)
{
	if (thread == victim)
		return false;
	if (victim->pid > 0 && !view->site->is_oops)
		return thread->pid == victim->pid;
	return cst_stacks_thread_on(view->stacks, thread->source) == thread;
}

int crash_view_print(struct crash_view *view, struct passes *passes, struct printer *printer,
		     struct cst_error **error)
{
	const struct cst_thread *victim = cst_stacks_thread(view->stacks, view->site->thread),
				*thread;
	cleanup_free struct cst_recorded_thread *recorded = NULL;
	ssize_t count = cst_capture_threads(view->capture, &recorded, error);

	view->printer = printer;
	(view->site->trigger ? print_trigger : print_heading)(view, victim);
	if (count < 0 || passes->pump(passes, print_steps, view, error) < 0)
		return -1;
	printer_finish(printer);
	if (print_stack(view, victim, error) < 0)
		return -1;
	for (size_t i = 0; (thread = cst_stacks_thread(view->stacks, i)); i++)
		if (is_bystander(view, victim, thread) &&
		    !had_exited(view, recorded, count, thread->tid) &&
		    print_stack(view, thread, error) < 0)
			return -1;
	return 0;
}

void crash_view_release(struct crash_view *view)
{
	cst_stacks_free(view->stacks);
	cst_decoder_free(view->decoder);
}
