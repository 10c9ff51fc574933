/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/statement.h"

#include "decoder/input/raw/code-fit.h"
#include "decoder/input/raw/cores.h"
#include "decoder/protocol/protocols.h"

/* A register that is not the typical one was set on purpose. */
static uint32_t stated_registers(const struct cst_capture_options *options)
{
	uint32_t stated = options->stated_registers;
	struct cst_unit typical;

	if (!options->unit)
		return 0;
	cst_unit_init(&typical, options->unit->protocol);
	for (int id = 0; id < CST_REGISTER_COUNT; id++)
		if (options->unit->registers[id] != typical.registers[id])
			stated |= REGISTER_BIT(id);
	return stated;
}

static bool is_software(enum cst_protocol protocol)
{
	return protocol == CST_PROTOCOL_ITM || protocol == CST_PROTOCOL_STM;
}

/* The core gives whatever @unit and *@stated leave open. */
static int apply_core(const char *name, struct cst_unit *unit, uint32_t *stated,
		      struct cst_error **error)
{
	struct cst_unit core;

	if (!core_unit(name, &core))
		return core_refuse_name(name, error);
	if (unit->protocol && unit->protocol != core.protocol && !is_software(unit->protocol))
		return error_set(
			error, CST_ERROR_BAD_ARGUMENT, "a %s traces in the protocol %s, not %s",
			name, cst_protocol_name(core.protocol), cst_protocol_name(unit->protocol));
	for (int id = 0; id < CST_REGISTER_COUNT; id++)
		if (!(*stated & REGISTER_BIT(id)) &&
		    (!unit->protocol || core_registers(core.protocol) & REGISTER_BIT(id)))
			unit->registers[id] = core.registers[id];
	*stated |= core_registers(core.protocol);
	unit->protocol = unit->protocol ?: core.protocol;
	unit->profile = core.profile;
	return 0;
}

static int apply_trace_ids(struct survey *survey, const struct cst_capture_options *options,
			   struct cst_error **error)
{
	struct guesses *guesses = &survey->guesses;

	survey->has_stated_ids = options->has_trace_id || options->trace_id_count;
	if (options->has_trace_id)
		guesses->protocols[survey->plain_id] = guesses->protocol;
	for (size_t i = 0; i < options->trace_id_count; i++) {
		struct cst_trace_id_option option = options->trace_ids[i];
		enum cst_protocol protocol = option.protocol ?: guesses->protocol;

		if (option.trace_id < FIRST_TRACE_ID || option.trace_id > LAST_TRACE_ID ||
		    !protocol_find(protocol))
			return error_set(error, CST_ERROR_BAD_ARGUMENT,
					 "the trace ID %#x, or its protocol, cannot be",
					 option.trace_id);
		if (!guesses_have(guesses, protocol))
			return error_set(error, CST_ERROR_BAD_ARGUMENT,
					 "a core of that profile does not trace in the protocol %s",
					 cst_protocol_name(protocol));
		guesses->protocols[option.trace_id] = protocol;
		survey->plain_id = i ? survey->plain_id : option.trace_id;
	}
	/* Only frames can hold several. */
	if (options->trace_id_count > 1 && !options->framing)
		survey->question.allowed &= ~FRAMING_BIT(CST_FRAMING_NONE);
	return 0;
}

int statement_apply(struct survey *survey, const struct cst_capture_options *options,
		    struct cst_error **error)
{
	struct cst_unit unit = options->unit ? *options->unit : (struct cst_unit){ 0 };
	uint32_t stated = stated_registers(options);

	if (options->core_type && apply_core(options->core_type, &unit, &stated, error) < 0)
		return -1;
	guesses_init(&survey->guesses, &unit, stated, code_profile(survey->capture));
	survey->plain_id = cst_unit_trace_id(&unit);
	survey->question.has_first_byte = options->has_first_byte;
	survey->first_byte = options->has_first_byte ? options->first_byte : 0;
	return apply_trace_ids(survey, options, error);
}
