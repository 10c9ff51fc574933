/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/fields.h"

#include <cstrace/message.h>
#include <cstrace/process.h>

#include "decoder/output/digits.h"

#define NAME_OF(names, index) ((size_t)(index) < COUNT_OF(names) ? (names)[index] : "unknown")

void fields_append(struct fields *fields, const char *name, enum field_type type, uint64_t value)
{
	fields->items[fields->count++] = (struct field){ name, type, { value } };
}

void fields_add_text(struct fields *fields, const char *name, enum field_type type,
		     const char *text)
{
	if (text)
		fields->items[fields->count++] = (struct field){ name, type, { .text = text } };
}

static void add_gap(struct fields *fields, const struct cst_gap *gap)
{
	fields_add_text(fields, "reason", FIELD_WORD, cst_gap_reason_name(gap->reason));
	if (gap->has_address)
		fields_append(fields, "address", FIELD_HEX, gap->address);
	if (gap->image)
		fields_add_text(fields, "image", FIELD_TEXT, cst_image_path(gap->image));
	fields_add_text(fields, "detail", FIELD_TEXT, gap->detail);
}

static void add_context(struct fields *fields, const struct cst_context *context)
{
	static const char *const states[] = { "secure", "non-secure", "root", "realm" };
	const struct cst_core_state *core = &context->core;

	if (context->pid >= 0)
		fields_append(fields, "pid", FIELD_NUMBER, context->pid);
	if (context->tid >= 0)
		fields_append(fields, "tid", FIELD_NUMBER, context->tid);
	fields_add_text(fields, "name", FIELD_TEXT, context->name);
	if (context->execs)
		fields_append(fields, "execs", FIELD_NUMBER, context->execs);
	if (core->level != CST_LEVEL_UNKNOWN)
		fields_append(fields, "el", FIELD_NUMBER, core->level);
	fields_add_text(fields, "security", FIELD_WORD, NAME_OF(states, core->security));
	fields_add_text(fields, "state", FIELD_WORD, core->is_64bit ? "aarch64" : "aarch32");
	if (core->has_context_id)
		fields_append(fields, "context_id", FIELD_HEX, core->context_id);
	if (core->has_vmid)
		fields_append(fields, "vmid", FIELD_HEX, core->vmid);
}

static void add_exception(struct fields *fields, const struct cst_exception *exception)
{
	fields_add_text(fields, "name", FIELD_WORD, exception->name);
	fields_append(fields, "number", FIELD_NUMBER, exception->number);
	if (exception->has_return_address)
		fields_append(fields, "return_address", FIELD_HEX, exception->return_address);
}

static void add_timestamp(struct fields *fields, const struct cst_capture *capture,
			  const struct cst_record *record)
{
	if (cst_capture_has_clock(capture))
		fields_append(fields, "seconds", FIELD_SECONDS,
			      cst_capture_time(capture, record->value));
	fields_append(fields, "ticks", FIELD_NUMBER, record->value);
	if (record->flags & CST_TIMESTAMP_HAS_CYCLES)
		fields_append(fields, "cycles", FIELD_NUMBER, record->block);
}

static void add_sample(struct fields *fields, const struct cst_capture *capture, uint64_t address)
{
	struct cst_mapping mapping;
	struct cst_symbol symbol;

	fields_append(fields, "address", FIELD_HEX, address);
	if (cst_capture_find_mapping(capture, -1, 0, address, &mapping, NULL) > 0 &&
	    mapping.image &&
	    cst_image_symbol(mapping.image, address - mapping.start + mapping.offset, &symbol))
		fields_add_text(fields, "function", FIELD_TEXT, symbol.name);
}

static void add_dwt(struct fields *fields, const struct cst_capture *capture,
		    const struct cst_software *message)
{
	uint16_t number = cst_dwt_exception_number(message->value);

	fields_add_text(fields, "name", FIELD_WORD, cst_message_name(message));
	if (message->channel == CST_DWT_EXCEPTION) {
		fields_add_text(fields, "exception", FIELD_WORD, cst_dwt_exception_name(number));
		fields_append(fields, "number", FIELD_NUMBER, number);
		fields_add_text(fields, "action", FIELD_WORD,
				cst_dwt_action_name(cst_dwt_exception_action(message->value)));
	} else if (message->channel == CST_DWT_PC_SAMPLE && message->bits == 32) {
		add_sample(fields, capture, message->value);
	} else if (message->channel == CST_DWT_PC_SAMPLE) {
		fields_append(fields, message->value ? "prohibited" : "sleeping", FIELD_FLAG, true);
	} else if (message->channel >= CST_DWT_FIRST_ADDRESS && message->channel < CST_DWT_END) {
		fields_append(fields, "comparator", FIELD_NUMBER, BITS(message->channel, 2, 1));
	}
}

static void add_software(struct fields *fields, const struct cst_capture *capture,
			 const struct cst_software *message)
{
	static const char *const types[] = {
		"data", "flag", "trigger", "frequency", "error", "dwt"
	};

	fields_add_text(fields, "type", FIELD_WORD, NAME_OF(types, message->kind));
	fields_append(fields, "master", FIELD_NUMBER, message->master);
	fields_append(fields, "channel", FIELD_NUMBER, message->channel);
	if (message->bits) {
		fields_append(fields, "bits", FIELD_NUMBER, message->bits);
		fields_append(fields, "value", FIELD_HEX, message->value);
	}
	if (message->is_marked)
		fields_append(fields, "marked", FIELD_FLAG, true);
	if (message->kind == CST_SOFTWARE_DWT)
		add_dwt(fields, capture, message);
}

/* Gives the name of the kind. */
static const char *add_record(struct fields *fields, const struct cst_capture *capture,
			      const struct cst_record *record)
{
	static const char *const transactions[] = { "start", "commit", "fail" };

	switch (record->kind) {
	case CST_RECORD_GAP:
		add_gap(fields, &record->event->gap);
		return "gap";
	case CST_RECORD_TRACE_ON:
		return "trace-on";
	case CST_RECORD_CONTEXT:
		add_context(fields, &record->event->context);
		return "context";
	case CST_RECORD_EXCEPTION:
		add_exception(fields, &record->event->exception);
		return "exception";
	case CST_RECORD_EXCEPTION_RETURN:
		return "exception-return";
	case CST_RECORD_TIMESTAMP:
		add_timestamp(fields, capture, record);
		return "timestamp";
	case CST_RECORD_CYCLES:
		if (record->value == CST_CYCLES_UNKNOWN)
			fields_append(fields, "unknown", FIELD_FLAG, true);
		else
			fields_append(fields, "cycles", FIELD_NUMBER, record->value);
		return "cycles";
	case CST_RECORD_ADDRESS:
		fields_append(fields, "address", FIELD_HEX, record->address);
		return "address";
	case CST_RECORD_EVENT:
		fields_append(fields, "events", FIELD_HEX, record->value);
		return "event";
	case CST_RECORD_TRANSACTION:
		fields_add_text(fields, "state", FIELD_WORD, NAME_OF(transactions, record->value));
		return "transaction";
	case CST_RECORD_TIMESTAMP_MARKER:
		return "timestamp-marker";
	case CST_RECORD_INSTRUMENTATION:
		fields_append(fields, "el", FIELD_NUMBER, record->event->instrumentation.level);
		fields_append(fields, "value", FIELD_HEX, record->event->instrumentation.value);
		return "instrumentation";
	case CST_RECORD_SOFTWARE:
		add_software(fields, capture, &record->event->software);
		return "software";
	default:
		return NULL;
	}
}

bool fields_of(const struct cst_capture *capture, const struct cst_record *record,
	       struct fields *fields)
{
	fields->count = 0;
	fields->kind = add_record(fields, capture, record);
	return fields->kind;
}

void fields_add_fatal(struct fields *fields, const char *signal)
{
	fields_append(fields, "fatal", FIELD_FLAG, true);
	if (*signal)
		fields_add_text(fields, "signal", FIELD_WORD, signal);
}

void fields_add_thread(struct fields *fields, const struct cst_thread *thread)
{
	if (thread->pid >= 0)
		fields_append(fields, "pid", FIELD_NUMBER, thread->pid);
	if (thread->tid < 0)
		return;
	fields_append(fields, "tid", FIELD_NUMBER, thread->tid);
	fields_add_text(fields, "thread", FIELD_TEXT, thread->name);
}

struct fields fields_of_stack(const struct printed_stack *stack)
{

	struct fields fields = { .kind = "stack" };

	fields_add_thread(&fields, stack->thread);
	if (stack->signal)
		fields_add_fatal(&fields, stack->signal);
	return fields;
}

char *put_field_value(char *at, const struct field *field)
{
	if (field->type == FIELD_HEX)
		return put_hex(at, field->value);
	return field->type == FIELD_SECONDS ? put_seconds(at, field->value)
					    : put_decimal(at, field->value);
}

const char *branch_kind_name(unsigned int flags)
{
	if (flags & CST_RANGE_EXCEPTION_RETURN)
		return "exception-return";
	if (flags & CST_RANGE_CALL)
		return "call";
	return flags & CST_RANGE_RETURN ? "return" : "jump";
}
