/* SPDX-License-Identifier: Apache-2.0 */
/* A trace unit: its protocol and the registers that decide how its bytes read. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum cst_protocol {
	CST_PROTOCOL_UNKNOWN,
	CST_PROTOCOL_ETM4,
	CST_PROTOCOL_ETE,
	CST_PROTOCOL_ETM3,
	CST_PROTOCOL_PTM,
	CST_PROTOCOL_STM,
	CST_PROTOCOL_ITM,
};

enum cst_profile {
	CST_PROFILE_AUTO, /* take it from the ID registers */
	CST_PROFILE_A,
	CST_PROFILE_R,
	CST_PROFILE_M,
};

enum cst_register {
	CST_TRCCONFIGR,
	CST_TRCTRACEIDR,
	CST_TRCAUTHSTATUS,
	CST_TRCDEVARCH,
	CST_TRCIDR0, /* TRCIDRn is CST_TRCIDR0 + n */
	CST_TRCIDR1,
	CST_TRCIDR2,
	CST_TRCIDR3,
	CST_TRCIDR8 = CST_TRCIDR0 + 8,
	CST_TRCIDR13 = CST_TRCIDR0 + 13,
	CST_ETMCR,
	CST_ETMCCER,
	CST_ETMIDR,
	CST_ETMTRACEIDR,
	CST_STMTCSR,
	CST_ITMTCR,
	CST_REGISTER_COUNT,
};

struct cst_unit {
	enum cst_protocol protocol;
	enum cst_profile profile;
	uint32_t registers[32]; /* by enum cst_register */
};

/* How a buffer holds its sources' bytes. */
enum cst_framing {
	CST_FRAMING_AUTO, /* find it from the content */
	CST_FRAMING_NONE, /* the bytes of one source, as TRBE writes them */
	CST_FRAMING_MEMORY, /* aligned 16-byte frames, as an ETB, ETF or ETR stores them */
	CST_FRAMING_TPIU, /* frames among full and half-word syncs */
	CST_FRAMING_DSTREAM, /* TPIU data in 512-byte blocks that end with 8 other bytes */
};

/* Fills @unit with the registers of a typical unit of that protocol. */
void cst_unit_init(struct cst_unit *unit, enum cst_protocol protocol);
/* The trace ID that the registers hold. */
uint8_t cst_unit_trace_id(const struct cst_unit *unit);
void cst_unit_set_trace_id(struct cst_unit *unit, uint8_t trace_id);

/* "etm4", "ete", "etm3", "ptm", "stm" or "itm". The lookup ignores case. */
const char *cst_protocol_name(enum cst_protocol protocol);
enum cst_protocol cst_protocol_find(const char *name);
/* Such as "TRCIDR0". The lookup ignores case, and gives -1 for an unknown name. */
const char *cst_register_name(enum cst_register id);
int cst_register_find(const char *name);

#ifdef __cplusplus
}
#endif
