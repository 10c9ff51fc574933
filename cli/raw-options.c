/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/raw-options.h"

#include "cli/option-checks.h"
#include "cli/reading.h"
#include "common/util/text.h"

#define LAST_TRACE_ID 0x6f

enum { OPTION_PROTOCOL = 0x1100, OPTION_REG, OPTION_FRAMING, OPTION_TRACE_ID, OPTION_TRACE };

static const struct argp_option option_table[] = {
	{ NULL, 0, NULL, 0, "Raw buffers:", 12 },
	{ "protocol", OPTION_PROTOCOL, "NAME", 0, "etm4, ete, etm3, ptm, stm or itm", 0 },
	{ "reg", OPTION_REG, "NAME=VALUE", 0,
	  "A trace unit register, such as TRCCONFIGR=0x8c1; repeatable", 0 },
	{ "framing", OPTION_FRAMING, "KIND", 0, "auto (the default), none, memory, tpiu or dstream",
	  0 },
	{ "trace-id", OPTION_TRACE_ID, "ID", 0, "Only this trace ID, not all that are found", 0 },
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
}

/* Registers wait until now, since --protocol gives their defaults and may come after them. */
static void complete_unit(const struct argp_state *state, struct reading_options *options)
{
	if (options->unit.protocol == CST_PROTOCOL_UNKNOWN) {
		if (options->registers.count || options->capture.has_trace_id)
			argp_error(state, "--reg and --trace-id describe a raw buffer, and need "
					  "--protocol; for other captures, select with --cpu");
		return;
	}
	array_for_each(assignment, &options->registers)
		set_register(state, options, *assignment);
	if (options->capture.has_trace_id)
		cst_unit_set_trace_id(&options->unit, options->trace_id);
	options->capture.unit = &options->unit;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	/* In the order of their enums. */
	static const char *const protocols[] = { "etm4", "ete", "etm3", "ptm", "stm", "itm", NULL };
	static const char *const framings[] = { "auto", "none", "memory", "tpiu", "dstream", NULL };
	struct reading_options *options = state->input;

	switch (key) {
	case OPTION_PROTOCOL:
		cst_unit_init(&options->unit, CST_PROTOCOL_ETM4 + option_choice(state, "--protocol",
										text, protocols));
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
		options->trace_id = option_in_range(state, "--trace-id", text, 1, LAST_TRACE_ID);
		options->capture.has_trace_id = true;
		return 0;
	case ARGP_KEY_END:
		complete_unit(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp raw_argp = { .options = option_table, .parser = parse_option };
