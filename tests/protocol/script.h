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

struct cst_unit etm3_unit(enum cst_protocol protocol, uint32_t etmcr);
