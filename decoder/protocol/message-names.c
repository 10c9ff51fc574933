/* SPDX-License-Identifier: Apache-2.0 */
#include <cstrace/message.h>

#include "common/util/macros.h"

static const char *dwt_name(unsigned int channel)
{
	static const char *const fixed[] = {
		[CST_DWT_COUNTER] = "dwt-counter",
		[CST_DWT_EXCEPTION] = "dwt-exception",
		[CST_DWT_PC_SAMPLE] = "dwt-pc-sample",
		[CST_DWT_PMU_OVERFLOW] = "dwt-pmu-overflow",
	};

	if (channel < COUNT_OF(fixed))
		return fixed[channel];
	if (channel < CST_DWT_FIRST_ADDRESS || channel >= CST_DWT_END)
		return "dwt-reserved";
	if (channel < CST_DWT_FIRST_VALUE)
		return channel & 1 ? "dwt-data-address" : "dwt-data-pc";
	return channel & 1 ? "dwt-data-write" : "dwt-data-read";
}

const char *cst_message_name(const struct cst_software *message)
{
	static const char *const names[] = { "data", "flag", "trigger", "frequency", "error" };

	if (message->kind == CST_SOFTWARE_DWT)
		return dwt_name(message->channel);
	return message->kind < COUNT_OF(names) ? names[message->kind] : "unknown";
}

const char *cst_dwt_action_name(enum cst_dwt_action action)
{
	static const char *const names[] = { "reserved", "enter", "exit", "return" };

	return names[action % COUNT_OF(names)];
}

const char *cst_dwt_exception_name(unsigned int number)
{
	static const char *const names[16] = {
		"thread",	"reset",	 "nmi",		  "hard-fault",
		"memory-fault", "bus-fault",	 "usage-fault",	  "secure-fault",
		[11] = "call",	"debug-monitor", [14] = "pendsv", "systick",
	};

	return number < COUNT_OF(names) ? names[number] ?: "reserved" : "irq";
}
