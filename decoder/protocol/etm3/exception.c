/* SPDX-License-Identifier: Apache-2.0 */
/* Exceptions, which ETMv3 and PTM send as the tail of a branch packet. */
#include "decoder/protocol/etm3/shared.h"

enum {
	EXCEPTION_DEBUG_HALT = 1,
	EXCEPTION_SMC = 2,
	EXCEPTION_ASYNC_ABORT = 4,
	EXCEPTION_JAZELLE = 5,
	EXCEPTION_RESERVED = 6,
	EXCEPTION_RESET = 8,
	EXCEPTION_SVC = 10,
	EXCEPTION_IRQ = 14,
	EXCEPTION_FIQ = 15,
	M_EXCEPTION_SVC = 11,
};

static const char *exception_name(uint32_t number)
{
	static const char *const names[] = {
		[1] = "debug-halt",  [2] = "smc",      [3] = "hyp",
		[4] = "async-abort", [5] = "jazelle",  [8] = "reset",
		[9] = "undefined",   [10] = "svc",     [11] = "prefetch-abort",
		[12] = "data-abort", [13] = "generic", [14] = "irq",
		[15] = "fiq",
	};

	return number < COUNT_OF(names) && names[number] ? names[number] : "reserved";
}

static const char *m_exception_name(uint32_t number)
{
	static const char *const names[24] = {
		[9] = "usage-fault", [10] = "nmi",	 [11] = "svc",	   [12] = "debug-monitor",
		[13] = "mem-manage", [14] = "pendsv",	 [15] = "systick", [17] = "reset",
		[19] = "hard-fault", [21] = "bus-fault",
	};

	if (number <= 8 || number >= COUNT_OF(names))
		return "irq";
	return names[number] ? names[number] : "reserved";
}

/* The form of ETMv3.0 and 3.1. For type 0, only the vector tells which exception it is. */
static struct etm3_exception old_exception(struct branch branch)
{
	static const uint8_t numbers[] = {
		0,
		EXCEPTION_IRQ,
		EXCEPTION_RESERVED,
		EXCEPTION_RESERVED,
		EXCEPTION_JAZELLE,
		EXCEPTION_FIQ,
		EXCEPTION_ASYNC_ABORT,
		EXCEPTION_DEBUG_HALT,
	};
	unsigned int type = BITS(branch.last_byte, 5, 3);

	return (struct etm3_exception){
		.number = type ? numbers[type] : EXCEPTION_RESET + BITS(branch.address, 4, 2),
		.cancels = BIT(branch.last_byte, 6),
	};
}

struct etm3_exception etm3_read_exception(struct etm3_parse *parse, struct branch branch)
{
	struct etm3 *state = parse->state;
	struct etm3_exception exception;
	uint8_t byte;

	if (branch.form == BRANCH_OLD_EXCEPTION)
		return old_exception(branch);
	byte = read_byte(&parse->reader);
	exception = (struct etm3_exception){ .number = BITS(byte, 4, 1), .cancels = BIT(byte, 5) };
	state->is_non_secure = BIT(byte, 0);
	state->is_thumb_ee = BIT(byte, 6);
	state->is_hyp = false;
	if (!(byte & 0x80))
		return exception;

	/* Bit 6 marks the byte that says where an interrupted load or store multiple resumes. */
	byte = read_byte(&parse->reader);
	if (byte & 0x40)
		return exception;
	exception.number |= BITS(byte, 4, 0) << 4;
	state->is_hyp = BIT(byte, 5);
	if (byte & 0x80)
		read_byte(&parse->reader);
	return exception;
}

void etm3_add_exception(struct etm3_parse *parse, uint32_t number)
{
	bool is_m = parse->state->config.is_m_profile;

	if (number) {
		struct element *exception = element_add(parse->elements, ELEMENT_EXCEPTION);

		exception->number = number;
		exception->text = is_m ? m_exception_name(number) : exception_name(number);
		if (is_m ? number == M_EXCEPTION_SVC
			 : number == EXCEPTION_SVC || number == EXCEPTION_SMC)
			exception->flags = ELEMENT_IS_CALL;
	}
	etm3_add_context(parse);
	etm3_add_address(parse);
}
