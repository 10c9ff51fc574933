/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Checks a protocol against a script: a row for each packet, with its bytes in hex and its name
 * and meaning as the packet listing would give them.
 */
#pragma once

#include "tests/unit.h"

#include "decoder/protocol/parser.h"

struct script_row {
	const char *hex, *expected;
};

#define assert_script(unit, ...)                                                                   \
	check_script(unit, (const struct script_row[]){ __VA_ARGS__, { NULL, NULL } })

#define A_SYNC_BYTES "00 00 00 00 00 80"

void check_script(struct cst_unit unit, const struct script_row *rows);

/* Returns the size. */
size_t bytes_from_hex(const char *hex, uint8_t *bytes);

/* Register values of ETMv3 and PTM. */
enum {
	DATA_VALUES_AND_ADDRESSES = 3 << 2,
	CYCLE_ACCURATE = 1 << 12,
	FOUR_BYTE_CONTEXT_ID = 3 << 14,
	RETURN_STACK = 1 << 29,
	BINARY_WIDE_TIMESTAMPS = 3 << 28,
	CORTEX_M3_ETMIDR = 0x4114f253,
};

#define ETM3(etmcr) etm3_unit(CST_PROTOCOL_ETM3, etmcr)
#define PTM(etmcr) etm3_unit(CST_PROTOCOL_PTM, etmcr)
struct cst_unit etm3_unit(enum cst_protocol protocol, uint32_t etmcr);
