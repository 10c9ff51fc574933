/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/raw-options.h"

#include "cli/option-checks.h"
#include "cli/reading.h"
#include "common/util/text.h"

#define LAST_TRACE_ID 0x6f

enum {
	OPTION_PROTOCOL = 0x1100,
	OPTION_REG,
	OPTION_FRAMING,
	OPTION_TRACE_ID,
	OPTION_TRACE,
	OPTION_CORE_TYPE,
	OPTION_FIRST_BYTE
};

static const struct argp_option option_table[] = {
	{ NULL, 0, NULL, 0, "Raw buffers:", 12 },
	{ "protocol", OPTION_PROTOCOL, "NAME", 0, "etm4, ete, etm3, ptm, stm or itm", 0 },
	{ "core-type", OPTION_CORE_TYPE, "NAME", 0,
	  "The protocol and registers of a core, such as cortex-m7", 0 },
	{ "reg", OPTION_REG, "NAME=VALUE", 0,
	  "A trace unit register, such as TRCCONFIGR=0x8c1; repeatable", 0 },
	{ "framing", OPTION_FRAMING, "KIND", 0, "auto (the default), none, memory, tpiu or dstream",
	  0 },
	{ "first-byte", OPTION_FIRST_BYTE, "N", 0,
	  "Where the first frame or packet starts (default: find it)", 0 },
	{ "trace-id", OPTION_TRACE_ID, "ID[:PROTOCOL]", 0,
	  "Only this trace ID, not all that are found; repeatable", 0 },
	{ "trace", OPTION_TRACE, "FILE", 0, "What a probe collected, for a recording to the TPIU",
	  0 },
	{ 0 },
};

static void set_register(const struct argp_state *state, struct reading_options *options,
			 const char *assignment)
{
	char name[32] = "";
	struct suggestion suggestion = { .typed = name };
	const char *value = strchr(assignment, '=');
	uint64_t number;
	int id;

	if (!value || sscanf(assignment, " %31[^= ]", name) != 1) {
		argp_error(state, "--reg takes NAME=VALUE, not '%s'", assignment);
		return;
	}
	id = cst_register_find(name);
	if (id < 0) {
		for (id = 0; id < CST_REGISTER_COUNT; id++)
			suggestion_offer(&suggestion, cst_register_name(id));
		argp_error(state, "--reg: decoding uses no register '%s'; did you mean %s?", name,
			   suggestion.best ?: "TRCCONFIGR, a TRCIDR or ETMCR");
		return;
	}
	number = option_number(state, "--reg", value + 1);
	if (number > UINT32_MAX)
		argp_error(state, "--reg: %s holds only 32 bits", name);
	options->unit.registers[id] = number;
	options->capture.stated_registers |= 1U << id;
}

static enum cst_protocol parse_protocol(const struct argp_state *state, const char *option,
					const char *text)
{
	/* In the order of their enum. */
	static const char *const names[] = { "etm4", "ete", "etm3", "ptm", "stm", "itm", NULL };

	return CST_PROTOCOL_ETM4 + option_choice(state, option, text, names);
}

static void add_trace_id(const struct argp_state *state, struct reading_options *options,
			 const char *text)
{
	cleanup_free char *number = strndup(text, strcspn(text, ":"));
	struct cst_trace_id_option option = { 0 };

	option_need_memory(state, number);
	option.trace_id = option_in_range(state, "--trace-id", number, 1, LAST_TRACE_ID);
	if (strchr(text, ':'))
		option.protocol = parse_protocol(state, "--trace-id", strchr(text, ':') + 1);
	option_need_memory(state, array_append(&options->trace_ids, option));
}

/* Registers wait until now, since --protocol gives their defaults and may come after them. */
static void complete_unit(const struct argp_state *state, struct reading_options *options)
{
	struct cst_capture_options *capture = &options->capture;

	if (!options->unit.protocol && !capture->core_type && options->trace_ids.count)
		cst_unit_init(&options->unit, options->trace_ids.items->protocol);
	if (!options->unit.protocol && !capture->core_type) {
		if (options->registers.count || options->trace_ids.count || capture->has_first_byte)
			argp_error(state, "--reg, --first-byte and --trace-id describe a raw "
					  "buffer, and need "
					  "--protocol; for other captures, select with --cpu");
		return;
	}
	array_for_each(assignment, &options->registers)
		set_register(state, options, *assignment);
	capture->trace_ids = options->trace_ids.items;
	capture->trace_id_count = options->trace_ids.count;
	capture->unit = &options->unit;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	/* In the order of their enum. */
	static const char *const framings[] = { "auto", "none", "memory", "tpiu", "dstream", NULL };
	struct reading_options *options = state->input;

	switch (key) {
	case OPTION_PROTOCOL:
		cst_unit_init(&options->unit, parse_protocol(state, "--protocol", text));
		return 0;
	case OPTION_CORE_TYPE:
		option_set_once(state, "--core-type", &options->capture.core_type, text);
		return 0;
	case OPTION_FIRST_BYTE:
		options->capture.first_byte = option_number(state, "--first-byte", text);
		options->capture.has_first_byte = true;
		return 0;
	case OPTION_REG:
		option_need_memory(state, array_append(&options->registers, text));
		return 0;
	case OPTION_FRAMING:
		options->capture.framing = option_choice(state, "--framing", text, framings);
		return 0;
	case OPTION_TRACE:
		option_set_once(state, "--trace", &options->capture.trace_file, text);
		return 0;
	case OPTION_TRACE_ID:
		add_trace_id(state, options, text);
		return 0;
	case ARGP_KEY_END:
		complete_unit(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp raw_argp = { .options = option_table, .parser = parse_option };
