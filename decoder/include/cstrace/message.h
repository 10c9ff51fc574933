/* SPDX-License-Identifier: Apache-2.0 */
/* What the messages of an STM, an ITM and a DWT are. */
#pragma once

#include <cstrace/record.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The channel of a CST_SOFTWARE_DWT message. */
enum cst_dwt_channel {
	CST_DWT_COUNTER,
	CST_DWT_EXCEPTION,
	CST_DWT_PC_SAMPLE, /* 32 bits are an address; 8 bits that are zero say that the core slept
			    */
	CST_DWT_PMU_OVERFLOW,
	CST_DWT_FIRST_ADDRESS = 8, /* from here on, bits 2:1 are a comparator */
	CST_DWT_FIRST_VALUE = 16,
	CST_DWT_END = 24,
};

enum cst_dwt_action { CST_DWT_NO_ACTION, CST_DWT_ENTER, CST_DWT_EXIT, CST_DWT_RETURN };

/* These two take the value of a CST_DWT_EXCEPTION message. Number 0 is thread mode. */
static inline uint16_t cst_dwt_exception_number(uint64_t value)
{
	return (uint16_t)(value & 0x1ff);
}

static inline enum cst_dwt_action cst_dwt_exception_action(uint64_t value)
{
	return (enum cst_dwt_action)(value >> 12 & 3);
}

/* These give constants. Such as "dwt-pc-sample", or for a message that is no DWT's "data" or
 * "flag". */
const char *cst_message_name(const struct cst_software *message);
/* "enter", "exit" or "return". */
const char *cst_dwt_action_name(enum cst_dwt_action action);
/* Such as "systick". Every number from 16 on is an "irq". */
const char *cst_dwt_exception_name(unsigned int number);

#ifdef __cplusplus
}
#endif
