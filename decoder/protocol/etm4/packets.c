/* SPDX-License-Identifier: Apache-2.0 */
/* Every packet of a synchronised stream. */
#include "common/util/bytes.h"
#include "decoder/protocol/etm4/fields.h"

enum { ETE_TRANSACTION_FAILURE = 0x18 };

/* A packet is read from a padded copy, and takes effect only if the input held all of it. */
struct packet_cursor {
	struct etm4 *etm;
	element_list *elements;
	struct packet *packet;
	const uint8_t *at;
	const char *name;
	const char *fault;
	uint8_t header, form;
};

/* Seven bits a byte, the low ones first, for as long as bit 7 is set. */
static uint32_t read_count(struct packet_cursor *in, unsigned int most_bytes)
{
	uint32_t value = 0;

	for (unsigned int i = 0; i < most_bytes; i++) {
		value |= (uint32_t)(*in->at & 0x7f) << 7 * i;
		if (!BIT(*in->at++, 7))
			break;
	}
	return value;
}

static uint32_t read_bytes(struct packet_cursor *in, unsigned int size)
{
	uint32_t value = load_le32(in->at) & ((1ULL << 8 * size) - 1);

	in->at += size;
	return value;
}

static uint64_t read_address(struct packet_cursor *in, unsigned int form)
{
	uint64_t payload = load_le64(in->at);

	in->at += etm4_address_size(form, payload) - 1;
	return etm4_take_address(in->etm->history, form, payload);
}

static struct element *add_p0(struct packet_cursor *in, enum element_kind kind)
{
	struct element *element = element_add(in->elements, kind);

	element->flags = ELEMENT_IS_P0;
	return element;
}

static void add_atoms(struct packet_cursor *in, struct etm4_atoms atoms)
{
	struct element *flow;

	if (!atoms.count)
		return;
	flow = element_add(in->elements, ELEMENT_FLOW);
	flow->atoms = atoms.bits;
	flow->count = atoms.count;
}

static struct element *add_exception(struct packet_cursor *in)
{
	struct etm4 *etm = in->etm;
	struct element *exception = add_p0(in, ELEMENT_EXCEPTION);

	exception->number = etm->exception_number;
	exception->flags |= etm->exception_flags;
	etm4_describe_exception(etm, exception);
	if (etm->features & ETM4_ETE && exception->number == ETE_TRANSACTION_FAILURE) {
		exception->kind = ELEMENT_TRANSACTION;
		exception->value = CST_TRANSACTION_FAIL;
	}
	etm->exception_number = etm->exception_flags = 0;
	etm->phase = ETM4_RUNNING;
	return exception;
}

static void add_address(struct packet_cursor *in, uint64_t address)
{
	bool ends_exception = in->etm->phase == ETM4_AWAITING_EXCEPTION_ADDRESS;

	etm4_set_address(ends_exception ? add_exception(in)
					: element_add(in->elements, ELEMENT_FLOW),
			 address);
}

static void parse_nothing(UNUSED struct packet_cursor *in)
{
}

static void parse_atoms(struct packet_cursor *in)
{
	add_atoms(in, etm4_atoms[in->header]);
}

static void parse_address(struct packet_cursor *in)
{
	add_address(in, read_address(in, in->header & 0xf));
}

static void parse_context(struct packet_cursor *in)
{
	struct cst_core_state *core = &element_add(in->elements, ELEMENT_CONTEXT)->core;
	uint8_t info = *in->at++;

	core->level = BITS(info, 1, 0);
	core->is_64bit = BIT(info, 4);
	core->security = BIT(info, 5) | (in->etm->features & ETM4_ETE ? BIT(info, 3) << 1 : 0);
	core->has_vmid = BIT(info, 6) && in->etm->vmid_size;
	core->has_context_id = BIT(info, 7) && in->etm->context_id_size;
	if (core->has_vmid)
		core->vmid = read_bytes(in, in->etm->vmid_size);
	if (core->has_context_id)
		core->context_id = read_bytes(in, in->etm->context_id_size);
}

static void parse_address_and_context(struct packet_cursor *in)
{
	uint64_t address = read_address(in, in->form);

	parse_context(in);
	add_address(in, address);
}

static void parse_source_address(struct packet_cursor *in)
{
	etm4_set_address(add_p0(in, ELEMENT_SOURCE_ADDRESS), read_address(in, in->form));
}

static void parse_q(struct packet_cursor *in)
{
	struct element *q = add_p0(in, ELEMENT_Q);
	unsigned int form = in->header & 0xf;

	if (form <= ETM4_LONG_32 + 1)
		etm4_set_address(q, read_address(in, form));
	if (form != 0xf) {
		q->flags |= ELEMENT_HAS_COUNT;
		q->number = read_count(in, 5);
	}
}

static void parse_exception(struct packet_cursor *in)
{
	uint8_t info = *in->at++;

	in->etm->exception_number = BITS(info, 5, 1);
	if (BIT(info, 7))
		in->etm->exception_number |= BITS(*in->at++, 4, 0) << 5;
	in->etm->exception_flags = BIT(info, 6) ? ELEMENT_AT_TARGET : 0;
	in->packet->label = "type";
	in->packet->value = in->etm->exception_number;
	if (BIT(info, 6) && BIT(info, 0))
		in->fault = "a reserved form of exception packet";
	else if (BIT(info, 6) || BIT(info, 0))
		in->etm->phase = ETM4_AWAITING_EXCEPTION_ADDRESS;
	else
		add_exception(in);
}

/* After an exception, this stands for an unknown address. */
static void parse_ignore(struct packet_cursor *in)
{
	if (in->etm->phase == ETM4_AWAITING_EXCEPTION_ADDRESS)
		add_exception(in);
}

static void parse_exception_return(struct packet_cursor *in)
{
	struct element *element = element_add(in->elements, ELEMENT_EXCEPTION_RETURN);

	if (in->etm->features & ETM4_M_PROFILE)
		element->flags = ELEMENT_IS_P0;
}

static void parse_function_return(struct packet_cursor *in)
{
	add_p0(in, ELEMENT_PLACEHOLDER);
}

static void parse_extension(struct packet_cursor *in)
{
	switch (*in->at++) {
	case 0x03:
		in->name = "discard";
		element_add(in->elements, ELEMENT_DISCARD);
		break;
	case 0x05:
		in->name = "overflow";
		element_add_gap(in->elements, CST_GAP_OVERFLOW, "the trace unit's FIFO overflowed");
		break;
	default:
		in->fault = "a reserved extension packet";
	}
}

static void parse_trace_info(struct packet_cursor *in)
{
	enum { INFO, KEY, SPECULATION, THRESHOLD, WINDOW, SECTIONS };
	uint32_t present = read_count(in, 2), sections[SECTIONS] = { 0 };
	struct etm4 *etm = in->etm;

	for (int i = 0; i < SECTIONS; i++)
		if (BIT(present, i))
			sections[i] = read_count(in, 5);
	element_add(in->elements, ELEMENT_SYNC)->number = sections[SPECULATION];
	memset(etm->history, 0, sizeof(etm->history));
	etm->timestamp = 0;
	etm->cycle_threshold = sections[THRESHOLD];
	in->packet->label = BIT(present, THRESHOLD) ? "cycle-threshold" : NULL;
	in->packet->value = etm->cycle_threshold;
	etm->phase = ETM4_RUNNING;
}

static void parse_trace_on(struct packet_cursor *in)
{
	element_add(in->elements, ELEMENT_TRACE_ON);
}

static void parse_timestamp(struct packet_cursor *in)
{
	struct element *element = element_add(in->elements, ELEMENT_TIMESTAMP);

	in->at = etm4_take_timestamp(in->etm, in->at);
	element->value = in->etm->timestamp;
	if (BIT(in->header, 0)) {
		element->flags = ELEMENT_HAS_COUNT;
		element->number = read_count(in, 3) & ((1U << in->etm->cycle_count_bits) - 1);
	}
}

static void add_cycles(struct packet_cursor *in, uint32_t commits, uint64_t cycles)
{
	if (in->etm->features & ETM4_COUNTS_COMMIT && in->etm->max_speculation && commits)
		element_add(in->elements, ELEMENT_COMMIT)->number = commits;
	element_add(in->elements, ELEMENT_CYCLES)->value = cycles;
}

static void parse_cycles_f1(struct packet_cursor *in)
{
	uint32_t commits = in->etm->features & ETM4_COUNTS_COMMIT ? read_count(in, 5) : 0;

	add_cycles(in, commits,
		   BIT(in->header, 0) ? CST_CYCLES_UNKNOWN
				      : (uint64_t)in->etm->cycle_threshold + read_count(in, 3));
}

static void parse_cycles_f2(struct packet_cursor *in)
{
	uint8_t byte = *in->at++;
	int64_t commits =
		(byte >> 4) + (BIT(in->header, 0) ? (int64_t)in->etm->max_speculation - 15 : 1);

	add_cycles(in, MAX(commits, 0), etm4_short_count(in->etm, in->at - 2));
}

static void parse_cycles_f3(struct packet_cursor *in)
{
	add_cycles(in, BITS(in->header, 3, 2) + 1, etm4_short_count(in->etm, in->at - 1));
}

static void parse_commit(struct packet_cursor *in)
{
	element_add(in->elements, ELEMENT_COMMIT)->number = read_count(in, 5);
}

static void parse_cancel_f1(struct packet_cursor *in)
{
	element_add(in->elements, ELEMENT_CANCEL)->number = read_count(in, 5);
	if (BIT(in->header, 0))
		element_add(in->elements, ELEMENT_MISPREDICT);
}

/* Mispredict, and cancel formats 2 and 3: some atoms, a cancel, and a mispredict. */
static void parse_mispredict(struct packet_cursor *in)
{
	static const struct etm4_atoms atoms[] = { { 0, 0 }, { 1, 1 }, { 3, 2 }, { 0, 1 } };
	bool is_format_3 = BIT(in->header, 3);
	uint32_t cancelled = is_format_3 ? BITS(in->header, 2, 1) + 2 : BIT(in->header, 2);

	add_atoms(in, atoms[in->header & (is_format_3 ? 1 : 3)]);
	if (cancelled)
		element_add(in->elements, ELEMENT_CANCEL)->number = cancelled;
	element_add(in->elements, ELEMENT_MISPREDICT);
}

static void parse_event(struct packet_cursor *in)
{
	element_add(in->elements, ELEMENT_EVENT)->value = BITS(in->header, 3, 0);
}

static void parse_transaction(struct packet_cursor *in)
{
	struct element *element = element_add(in->elements, ELEMENT_TRANSACTION);

	element->value = BIT(in->header, 0) ? CST_TRANSACTION_COMMIT : CST_TRANSACTION_START;
	if (element->value == CST_TRANSACTION_START && in->etm->features & ETM4_TRANSACTION_IS_P0)
		element->flags = ELEMENT_IS_P0;
}

static void parse_timestamp_marker(struct packet_cursor *in)
{
	element_add(in->elements, ELEMENT_TIMESTAMP_MARKER);
}

static void parse_instrumentation(struct packet_cursor *in)
{
	struct element *element = element_add(in->elements, ELEMENT_INSTRUMENTATION);

	element->number = BITS(in->at[0], 1, 0);
	element->value = load_le64(in->at + 1);
	in->at += 9;
}

static void skip_byte(struct packet_cursor *in)
{
	in->at++;
}

/* The rule's form is how many counts there are. */
static void skip_counts(struct packet_cursor *in)
{
	for (int i = 0; i < in->form; i++)
		read_count(in, 5);
}

/* By header. The compiler refuses rules that overlap. */
static const struct packet_rule {
	const char *name;
	void (*parse)(struct packet_cursor *in);
	uint8_t needs; /* enum etm4_feature */
	uint8_t form;
} rules[256] = {
#define RULE(title, function, ...)                                                                 \
	{                                                                                          \
		.name = title, .parse = function, __VA_ARGS__                                      \
	}
#define SOURCE_ADDRESS(of) RULE("source-address", parse_source_address, ETM4_ETE, of)
#define CONDITIONAL(title, function, counts) RULE(title, function, ETM4_CONDITIONALS, counts)
	[0x00] = RULE("extension", parse_extension),
	[0x01] = RULE("trace-info", parse_trace_info),
	[0x02 ... 0x03] = RULE("timestamp", parse_timestamp),
	[0x04] = RULE("trace-on", parse_trace_on),
	[0x05] = RULE("function-return", parse_function_return, ETM4_M_PROFILE),
	[0x06] = RULE("exception", parse_exception),
	[0x07] = RULE("exception-return", parse_exception_return),
	[0x09] = RULE("instrumentation", parse_instrumentation, ETM4_ETE),
	[0x0a ... 0x0b] = RULE("transaction", parse_transaction, ETM4_ETE),
	[0x0c ... 0x0d] = RULE("cycle-count-f2", parse_cycles_f2),
	[0x0e ... 0x0f] = RULE("cycle-count-f1", parse_cycles_f1),
	[0x10 ... 0x1f] = RULE("cycle-count-f3", parse_cycles_f3),
	[0x20 ... 0x2c] = RULE("data-sync-marker", parse_nothing, ETM4_DATA_TRACE),
	[0x2d] = RULE("commit", parse_commit),
	[0x2e ... 0x2f] = RULE("cancel-f1", parse_cancel_f1),
	[0x30 ... 0x33] = RULE("mispredict", parse_mispredict),
	[0x34 ... 0x37] = RULE("cancel-f2", parse_mispredict),
	[0x38 ... 0x3f] = RULE("cancel-f3", parse_mispredict),
	[0x40 ... 0x42] = CONDITIONAL("conditional-f2", parse_nothing, 0),
	[0x43] = CONDITIONAL("conditional-flush", parse_nothing, 0),
	[0x44 ... 0x46] = CONDITIONAL("conditional-result-f4", parse_nothing, 0),
	[0x48 ... 0x4a] = CONDITIONAL("conditional-result-f2", parse_nothing, 0),
	[0x4c ... 0x4e] = CONDITIONAL("conditional-result-f2", parse_nothing, 0),
	[0x50 ... 0x5f] = CONDITIONAL("conditional-result-f3", skip_byte, 0),
	[0x68 ... 0x6b] = CONDITIONAL("conditional-result-f1", skip_counts, 2),
	[0x6c] = CONDITIONAL("conditional-f1", skip_counts, 1),
	[0x6d] = CONDITIONAL("conditional-f3", skip_byte, 0),
	[0x6e ... 0x6f] = CONDITIONAL("conditional-result-f1", skip_counts, 1),
	[0x70] = RULE("ignore", parse_ignore),
	[0x71 ... 0x7f] = RULE("event", parse_event),
	[0x80] = RULE("context-same", parse_nothing),
	[0x81] = RULE("context", parse_context),
	[0x82] = RULE("address-context-32", parse_address_and_context, 0, ETM4_LONG_32),
	[0x83] = RULE("address-context-32", parse_address_and_context, 0, ETM4_LONG_32 + 1),
	[0x85] = RULE("address-context-64", parse_address_and_context, 0, ETM4_LONG_64),
	[0x86] = RULE("address-context-64", parse_address_and_context, 0, ETM4_LONG_64 + 1),
	[0x88] = RULE("timestamp-marker", parse_timestamp_marker),
	[0x90 ... 0x92] = RULE("address-exact", parse_address),
	[0x95 ... 0x96] = RULE("address-short", parse_address),
	[0x9a ... 0x9b] = RULE("address-32", parse_address),
	[0x9d ... 0x9e] = RULE("address-64", parse_address),
	[0xa0 ... 0xa2] = RULE("q", parse_q, ETM4_Q_ELEMENTS),
	[0xa5 ... 0xa6] = RULE("q", parse_q, ETM4_Q_ELEMENTS),
	[0xaa ... 0xac] = RULE("q", parse_q, ETM4_Q_ELEMENTS),
	[0xaf] = RULE("q", parse_q, ETM4_Q_ELEMENTS),
	[0xb0] = SOURCE_ADDRESS(ETM4_EXACT),
	[0xb1] = SOURCE_ADDRESS(ETM4_EXACT + 1),
	[0xb2] = SOURCE_ADDRESS(ETM4_EXACT + 2),
	[0xb4] = SOURCE_ADDRESS(ETM4_SHORT),
	[0xb5] = SOURCE_ADDRESS(ETM4_SHORT + 1),
	[0xb6] = SOURCE_ADDRESS(ETM4_LONG_32),
	[0xb7] = SOURCE_ADDRESS(ETM4_LONG_32 + 1),
	[0xb8] = SOURCE_ADDRESS(ETM4_LONG_64),
	[0xb9] = SOURCE_ADDRESS(ETM4_LONG_64 + 1),
	[0xc0 ... 0xd4] = RULE("atom-f6", parse_atoms),
	[0xd5 ... 0xd7] = RULE("atom-f5", parse_atoms),
	[0xd8 ... 0xdb] = RULE("atom-f2", parse_atoms),
	[0xdc ... 0xdf] = RULE("atom-f4", parse_atoms),
	[0xe0 ... 0xf4] = RULE("atom-f6", parse_atoms),
	[0xf5] = RULE("atom-f5", parse_atoms),
	[0xf6 ... 0xf7] = RULE("atom-f1", parse_atoms),
	[0xf8 ... 0xff] = RULE("atom-f3", parse_atoms),
};

static bool can_end_exception(const struct packet_rule *rule)
{
	return rule->parse == parse_address || rule->parse == parse_address_and_context ||
	       rule->parse == parse_ignore || rule->parse == parse_context;
}

void etm4_parse_whole(struct etm4 *etm, const uint8_t *bytes, struct packet *packet,
		      element_list *elements)
{
	const struct packet_rule *rule = &rules[bytes[0]];
	struct packet_cursor in = { etm,	elements, packet,   bytes + 1,
				    rule->name, NULL,	  bytes[0], rule->form };
	bool awaits_info = etm->phase == ETM4_AWAITING_INFO;
	size_t first = elements->count;

	if (!rule->parse)
		in.fault = "a reserved packet header";
	else if (rule->needs & ~etm->features)
		in.fault = "a packet that the unit's registers rule out";
	else if (etm->phase == ETM4_AWAITING_EXCEPTION_ADDRESS && !can_end_exception(rule))
		in.fault = "an exception without its address";
	else
		rule->parse(&in);
	/* Until a trace info, addresses and timestamps are relative to values that we lack. */
	if (awaits_info && rule->parse != parse_trace_info) {
		etm->phase = ETM4_AWAITING_INFO;
		if (rule->parse != parse_event && rule->parse != parse_extension)
			elements->count = first;
	}
	if (in.fault) {
		element_add_gap(elements, CST_GAP_BAD_PACKET, in.fault);
		etm->phase = ETM4_SEEKING_SYNC;
		etm->exception_number = etm->exception_flags = 0;
		in.name = "bad-packet";
		in.at = bytes + 1;
	}
	packet->name = in.name;
	packet->size = packet->used = in.at - bytes;
}

bool etm4_parse_packet(struct etm4 *etm, const uint8_t *bytes, size_t size, struct packet *packet,
		       element_list *elements)
{
	uint8_t padded[MAX_PACKET_SIZE] = { 0 };
	size_t first = elements->count;
	struct etm4 before;

	if (LIKELY(size >= MAX_PACKET_SIZE)) {
		etm4_parse_whole(etm, bytes, packet, elements);
		return true;
	}
	before = *etm;
	memcpy(padded, bytes, size);
	etm4_parse_whole(etm, padded, packet, elements);
	if (packet->size <= size)
		return true;
	*etm = before;
	elements->count = first;
	return false;
}
