/* SPDX-License-Identifier: Apache-2.0 */
/* Picks the thread that died from the last stacks, and reads back to the exception that killed it.
 */
#include <cstrace/process.h>

#include "decoder/flow/thread-context.h"
#include "decoder/index/find-trigger.h"
#include "decoder/input/capture.h"

/* How far back to look for user code, in a trace that may have none. */
enum { MAX_KERNEL_RECORDS = 1 << 24 };

struct crash_search {
	struct cst_index *index;
	struct cst_decoder *decoder;
	struct cst_stacks *stacks;
	struct cst_crash_site *site;
	struct thread_key thread;
	bool has_address; /* the site's is that of the exception to find */
	uint64_t found_address;
	bool is_signal; /* the search ends at the thread's last user instruction */
};

static bool is_kernel_address(uint64_t address)
{
	return BIT(address, 63);
}

static bool is_fault(const struct cst_function *function)
{
	static const char *const words[] = { "fault",	  "abort",	"trap",	 "alignment",
					     "undefined", "mem-manage", "lockup" };

	for (size_t i = 0; function->is_interrupt && i < COUNT_OF(words); i++)
		if (strstr(function->name, words[i]))
			return true;
	return false;
}

/* The innermost fault on a thread's stack, or NULL. */
static const struct frame *open_fault(const struct cst_stacks *stacks,
				      const struct traced_thread *thread)
{
	for (size_t at = thread->stack.frames.count; at--;) {
		const struct frame *frame = &thread->stack.frames.items[at];

		if (frame->kind == FRAME_EXCEPTION &&
		    is_fault(cst_stacks_function(stacks, frame->function)))
			return frame;
	}
	return NULL;
}

static void choose(struct crash_search *search, const struct traced_thread *thread,
		   const struct frame *fault)
{
	*search->site = (struct cst_crash_site){ thread->stack.reached, thread->public.index,
						 .address = fault ? fault->return_address : 0 };
	search->has_address = fault && fault->return_address != NO_ADDRESS;
}

/* Where the recorder knows only the process, a thread that stands in a fault goes first. */
static int rank_for_signal(const struct cst_stacks *stacks, const struct traced_thread *thread,
			   const struct cst_crash *crash)
{
	if (thread->public.tid == crash->tid && crash->tid > 0)
		return 3;
	if (thread->public.tid > 0 && (crash->tid > 0 || thread->public.pid != crash->pid))
		return 0;
	return open_fault(stacks, thread) ? 2 : 1;
}

/* Of those that rank highest, the one that ran last. With no @crash, only a fault counts. */
static const struct traced_thread *likeliest_thread(const struct cst_stacks *stacks,
						    const struct cst_crash *crash)
{
	const struct traced_thread *best = NULL;
	int best_rank = 0;

	array_for_each(thread, &stacks->threads) {
		int rank = crash ? rank_for_signal(stacks, *thread, crash)
				 : open_fault(stacks, *thread) != NULL;

		if (rank && (*thread)->stack.reached &&
		    (COMPARE(rank, best_rank)
			     ?: COMPARE((*thread)->stack.reached, best->stack.reached)) > 0) {
			best = *thread;
			best_rank = rank;
		}
	}
	return best;
}

static int choose_signal(struct crash_search *search, const struct cst_crash *crash,
			 struct cst_error **error)
{
	const struct traced_thread *thread = likeliest_thread(search->stacks, crash);

	if (!thread) {
		error_set(error, CST_ERROR_EMPTY,
			  "the trace has nothing of thread %d, which crashed",
			  crash->tid > 0 ? crash->tid : crash->pid);
		return error_hint(error, "leave out --pid, --tid, --cpu and --time, or record with "
					 "a larger buffer and no filter");
	}
	choose(search, thread, NULL);
	search->is_signal = true;
	search->has_address = crash->has_pc;
	search->site->address = crash->pc;
	return 0;
}

/* Returns 1 if the kernel called @name, 0 if not, or -1. */
static int choose_oops(struct crash_search *search, const char *name, struct cst_error **error)
{
	struct cst_function_set *functions =
		cst_function_set_new(search->index->capture, name, NULL);
	bool was_called = functions && cst_index_count_calls(search->index, functions);
	const struct cst_call *call =
		was_called ? cst_index_find_call(search->index, functions, CST_LAST_CALL, error)
			   : NULL;
	const struct traced_thread *thread;
	const struct frame *fault;

	cst_function_set_free(functions);
	if (!call || cst_stacks_seek(search->stacks, search->decoder, call->begin + 1, error) < 0)
		return was_called ? -1 : 0;
	thread = search->stacks->threads.items[call->thread->index];
	fault = open_fault(search->stacks, thread);
	choose(search, thread, fault && is_kernel_address(fault->return_address) ? fault : NULL);
	search->site->is_oops = true;
	return 1;
}

/* Returns 1 if the kernel died, 0 if not, or -1. */
static int choose_any_oops(struct crash_search *search, struct cst_error **error)
{
	static const char *const fatal[] = { "die@*kernel*", "die@vmlinux*", "panic@*kernel*",
					     "panic@vmlinux*" };
	int found = 0;

	for (size_t i = 0; !found && i < COUNT_OF(fatal); i++)
		found = choose_oops(search, fatal[i], error);
	return found;
}

static int choose_open_fault(struct crash_search *search, struct cst_error **error)
{
	const struct traced_thread *thread = likeliest_thread(search->stacks, NULL);

	if (thread) {
		choose(search, thread, open_fault(search->stacks, thread));
		return 0;
	}
	error_set(error, CST_ERROR_EMPTY,
		  "the capture records no crash, and no thread's trace ends in a fault");
	return error_hint(error,
			  "'cstrace decode --source --last 50' shows how each CPU's trace ends");
}

/* Returns whether the site is found. @after is the position that follows @record. */
static bool consider(struct crash_search *search, const struct cst_record *record,
		     cst_position after)
{
	struct cst_crash_site *site = search->site;
	const struct cst_exception *exception = &record->event->exception;
	bool is_the_one;

	if (record->kind == CST_RECORD_RANGE) {
		if (!site->exception)
			site->position = after;
		return true;
	}
	is_the_one = search->has_address ? exception->has_return_address &&
						   exception->return_address == site->address
					 : !search->is_signal;
	if (is_the_one || (search->is_signal && !is_kernel_address(exception->return_address))) {
		site->position = after;
		site->exception = exception->name;
		search->found_address = exception->return_address;
	}
	return is_the_one;
}

static bool may_end_search(const struct crash_search *search, const struct cst_record *record)
{
	return record->kind == CST_RECORD_EXCEPTION ||
	       (search->is_signal && record->kind == CST_RECORD_RANGE &&
		!is_kernel_address(record->address));
}

static struct thread_key key_of(const struct cst_decoder *decoder, uint16_t source,
				const struct cst_record *first, const struct cst_record *record)
{
	struct cst_context context = index_context_of(decoder, first, record);

	return thread_key_of(&context, source);
}

static int search_back(struct crash_search *search, struct cst_error **error)
{
	cst_position from = search->site->position;
	const struct cst_record *records;
	ssize_t count;

	if (cst_decoder_seek(search->decoder, from, error) < 0)
		return -1;
	while ((count = cst_decoder_read_back(search->decoder, &records, error)) > 0) {
		cst_position start = cst_decoder_position(search->decoder);

		if (start + count == from)
			search->thread = key_of(search->decoder, records->source, records,
						records + count - 1);
		for (const struct cst_record *record = records + count; record-- > records;) {
			struct thread_key key;

			if (!may_end_search(search, record))
				continue;
			key = key_of(search->decoder, record->source, records, record);
			if (key.id == search->thread.id && key.kind == search->thread.kind &&
			    consider(search, record, start + (record - records) + 1))
				return 0;
		}
		if (search->is_signal && from - start > MAX_KERNEL_RECORDS)
			break;
	}
	return (int)MIN(count, 0);
}

/* An oops kills its thread with a signal too, which has no place in user code. */
static int choose_death(struct crash_search *search, struct cst_error **error)
{
	struct cst_crash crash;
	bool is_recorded = cst_capture_crash(search->index->capture, &crash);
	int found = is_recorded && crash.has_pc ? 0 : choose_any_oops(search, error);

	if (found)
		return MIN(found, 0);
	return is_recorded ? choose_signal(search, &crash, error)
			   : choose_open_fault(search, error);
}

static int find_death(struct crash_search *search, struct cst_error **error)
{
	cst_position end = cst_index_end(search->index);

	if (cst_stacks_seek(search->stacks, search->decoder, end, error) < 0 ||
	    choose_death(search, error) < 0)
		return -1;
	if ((search->has_address || !search->site->is_oops) && search_back(search, error) < 0)
		return -1;
	search->site->address = search->found_address;
	return 0;
}

static const char *property(const struct cst_capture *capture, const char *wanted)
{
	const char *name, *value;

	for (size_t i = 0; (name = cst_capture_property(capture, i, &value)); i++)
		if (strcmp(name, wanted) == 0)
			return value;
	return NULL;
}

static int find_trigger(struct crash_search *search, struct cst_error **error)
{
	const struct cst_capture *capture = search->index->capture;
	const struct cst_thread *thread;
	cst_position position;
	int source = index_find_trigger(search->index, search->decoder, &position, error);

	if (source < 0 || cst_stacks_seek(search->stacks, search->decoder, position, error) < 0)
		return -1;
	thread = cst_stacks_thread_on(search->stacks, source);
	if (!thread)
		return error_set(error, CST_ERROR_EMPTY,
				 "the trace shows no thread at its trigger");
	*search->site =
		(struct cst_crash_site){ position, thread->index,
					 .trigger = property(capture, "trigger") ?: "unknown",
					 .cause = property(capture, "cause") };
	return 0;
}

/* A crash comes first. A trigger that no thread caused also gives way to an oops in the trace. */
static int find(struct crash_search *search, struct cst_error **error)
{
	const struct cst_capture *capture = search->index->capture;

	if (cst_stacks_start(search->stacks, search->decoder, error) < 0)
		return -1;
	if (capture->crash.signal || !capture->trigger.time_ns)
		return find_death(search, error);
	if (capture->trigger.tid <= 0 && find_death(search, NULL) == 0 && search->site->is_oops)
		return 0;
	return find_trigger(search, error);
}

const struct cst_crash_site *cst_index_find_crash(struct cst_index *index, struct cst_error **error)
{
	struct crash_search search = { index, index_new_decoder(index, error),
				       cst_stacks_new(NULL, error), .site = &index->crash };
	int result = search.decoder && search.stacks ? find(&search, error) : -1;

	cst_stacks_free(search.stacks);
	cst_decoder_free(search.decoder);
	return result < 0 ? NULL : &index->crash;
}
