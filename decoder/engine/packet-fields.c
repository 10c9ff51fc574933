/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/engine/packet-fields.h"

#include "common/util/macros.h"
#include "decoder/protocol/itm/itm.h"

void packet_fields_add(struct field_list *fields, const char *name, enum cst_field_type type,
		       uint64_t value)
{
	fields->items[fields->count++] =
		(struct cst_field){ .name = name, .type = type, .value = value };
}

static void add_text(struct field_list *fields, const char *name, const char *text)
{
	fields->items[fields->count++] =
		(struct cst_field){ .name = name, .type = CST_FIELD_TEXT, .text = text };
}

static void add_flag(struct field_list *fields, const char *name)
{
	packet_fields_add(fields, name, CST_FIELD_FLAG, 0);
}

static void add_address(struct field_list *fields, const char *name, const struct element *element)
{
	if (!(element->flags & ELEMENT_HAS_ADDRESS))
		return;
	packet_fields_add(fields, name, CST_FIELD_HEX, element->address);
	if (element->isa == CST_ISA_T32)
		add_text(fields, "isa", "t32");
	else if (element->isa == CST_ISA_OTHER)
		add_text(fields, "isa", "other");
}

static void add_count(struct field_list *fields, const char *name, const struct element *element)
{
	if (element->flags & ELEMENT_HAS_COUNT)
		packet_fields_add(fields, name, CST_FIELD_DECIMAL, element->number);
}

static void add_context(struct field_list *fields, const struct cst_core_state *core)
{
	static const char *const states[] = { "secure", "non-secure", "root", "realm" };

	if (core->level != CST_LEVEL_UNKNOWN)
		packet_fields_add(fields, "el", CST_FIELD_DECIMAL, core->level);
	add_text(fields, "security", states[core->security]);
	if (core->is_64bit)
		add_flag(fields, "aarch64");
	if (core->has_context_id)
		packet_fields_add(fields, "context-id", CST_FIELD_HEX, core->context_id);
	if (core->has_vmid)
		packet_fields_add(fields, "vmid", CST_FIELD_HEX, core->vmid);
}

static void add_dwt(struct field_list *fields, const struct cst_software *message)
{
	if (message->channel == CST_DWT_EXCEPTION) {
		packet_fields_add(fields, "number", CST_FIELD_DECIMAL,
				  cst_dwt_exception_number(message->value));
		add_text(fields, "action",
			 cst_dwt_action_name(cst_dwt_exception_action(message->value)));
	} else if (message->channel == CST_DWT_PC_SAMPLE && message->bits == 32) {
		packet_fields_add(fields, "address", CST_FIELD_HEX, message->value);
	} else if (message->channel == CST_DWT_PC_SAMPLE) {
		add_flag(fields, message->value ? "prohibited" : "sleeping");
	} else {
		if (message->channel >= CST_DWT_FIRST_ADDRESS && message->channel < CST_DWT_END)
			packet_fields_add(fields, "comparator", CST_FIELD_DECIMAL,
					  BITS(message->channel, 2, 1));
		packet_fields_add(fields, "value", CST_FIELD_HEX, message->value);
	}
}

static void add_message(struct field_list *fields, const struct cst_software *message)
{
	if (message->kind == CST_SOFTWARE_DWT) {
		add_dwt(fields, message);
		return;
	}
	if (message->master)
		packet_fields_add(fields, "master", CST_FIELD_HEX, message->master);
	if (message->kind == CST_SOFTWARE_DATA || message->kind == CST_SOFTWARE_FLAG)
		packet_fields_add(fields, "channel", CST_FIELD_HEX, message->channel);
	if (message->bits)
		packet_fields_add(fields, "value", CST_FIELD_HEX, message->value);
	if (message->is_marked)
		add_flag(fields, "marked");
}

static void add_flow(struct field_list *fields, const struct element *flow)
{
	if (flow->count) {
		packet_fields_add(fields, "atoms", CST_FIELD_ATOMS, flow->atoms);
		fields->items[fields->count - 1].count = flow->count;
	}
	add_address(fields, "address", flow);
}

static void add_exception(struct field_list *fields, const struct element *exception)
{
	add_text(fields, "exception", exception->text);
	packet_fields_add(fields, "number", CST_FIELD_DECIMAL, exception->number);
	add_address(fields, "return", exception);
}

static void add_cycles(struct field_list *fields, uint64_t cycles)
{
	if (cycles == CST_CYCLES_UNKNOWN)
		add_text(fields, "cycles", "unknown");
	else
		packet_fields_add(fields, "cycles", CST_FIELD_DECIMAL, cycles);
}

void fields_add_element(struct field_list *fields, const struct element *element)
{
	static const char *const transactions[] = { "start", "commit", "fail" };

	switch (element->kind) {
	case ELEMENT_FLOW:
		add_flow(fields, element);
		break;
	case ELEMENT_SYNC:
		if (element->number)
			packet_fields_add(fields, "speculative", CST_FIELD_DECIMAL,
					  element->number);
		break;
	case ELEMENT_TRACE_ON:
		add_flag(fields, "trace-on");
		break;
	case ELEMENT_CONTEXT:
		add_context(fields, &element->core);
		break;
	case ELEMENT_EXCEPTION:
		add_exception(fields, element);
		break;
	case ELEMENT_Q:
		add_count(fields, "instructions", element);
		add_address(fields, "address", element);
		break;
	case ELEMENT_RUN_THROUGH:
	case ELEMENT_SOURCE_ADDRESS:
		add_address(fields, "address", element);
		break;
	case ELEMENT_GAP:
		add_text(fields, "gap", cst_gap_reason_name(element->number));
		add_text(fields, "why", element->text);
		break;
	case ELEMENT_TIMESTAMP:
		packet_fields_add(fields, "timestamp", CST_FIELD_HEX, element->value);
		add_count(fields, "cycles", element);
		break;
	case ELEMENT_CYCLES:
		add_cycles(fields, element->value);
		break;
	case ELEMENT_EVENT:
		packet_fields_add(fields, "events", CST_FIELD_HEX, element->value);
		break;
	case ELEMENT_TRANSACTION:
		add_text(fields, "transaction", transactions[element->value]);
		break;
	case ELEMENT_INSTRUMENTATION:
		packet_fields_add(fields, "el", CST_FIELD_DECIMAL, element->number);
		packet_fields_add(fields, "value", CST_FIELD_HEX, element->value);
		break;
	case ELEMENT_SOFTWARE:
		add_message(fields, &element->software);
		break;
	case ELEMENT_COMMIT:
		packet_fields_add(fields, "commit", CST_FIELD_DECIMAL, element->number);
		break;
	case ELEMENT_CANCEL:
		packet_fields_add(fields, "cancel", CST_FIELD_DECIMAL, element->number);
		break;
	case ELEMENT_MISPREDICT:
		add_flag(fields, "mispredict");
		break;
	default: /* the packet's name says it all */
		break;
	}
}
