/* SPDX-License-Identifier: Apache-2.0 */
/* What a decoder produces. Records are plain data; skip the kinds that you do not know. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cst_image;

enum cst_isa { CST_ISA_A32, CST_ISA_T32, CST_ISA_A64, CST_ISA_OTHER };

enum cst_record_kind {
	CST_RECORD_RANGE, /* address, block: instructions that ran in sequence */
	CST_RECORD_GAP, /* event->gap: flow is missing here */
	CST_RECORD_TRACE_ON, /* tracing starts or resumes; what ran before was not traced */
	CST_RECORD_CONTEXT, /* event->context: holds for this source until the next one */
	CST_RECORD_EXCEPTION, /* event->exception */
	CST_RECORD_EXCEPTION_RETURN,
	CST_RECORD_TIMESTAMP, /* value: ticks of the trace clock at the end of what precedes */
	CST_RECORD_CYCLES, /* value: core cycles since the last count, or CST_CYCLES_UNKNOWN */
	CST_RECORD_ADDRESS, /* address: the core came here, and no range starts here */
	CST_RECORD_EVENT, /* value: a bit for each trace unit event that fired */
	CST_RECORD_TRANSACTION, /* value: enum cst_transaction */
	CST_RECORD_TIMESTAMP_MARKER, /* the next timestamp belongs to this place */
	CST_RECORD_INSTRUMENTATION, /* event->instrumentation: a TRCIT instruction */
	CST_RECORD_SOFTWARE, /* event->software: an STM, ITM or DWT message */
	CST_RECORD_PATH, /* address, block: several ranges; see cst_decoder_allow_paths() */
};

#define CST_CYCLES_UNKNOWN UINT64_MAX

/*
 * A flag of a timestamp: its @block holds the cycles since the last CST_RECORD_CYCLES. The next
 * such record counts them again.
 */
#define CST_TIMESTAMP_HAS_CYCLES 1

/* The flags of a range describe its last instruction. */
enum cst_range_flag {
	/* It passed its condition, so a branch was taken. Clear where an exception cut the range.
	 */
	CST_RANGE_TAKEN = 1 << 0,
	/* It is a branch. The flags below say which sort, whether or not it was taken. */
	CST_RANGE_BRANCH = 1 << 1,
	CST_RANGE_CONDITIONAL = 1 << 2,
	CST_RANGE_INDIRECT = 1 << 3,
	CST_RANGE_CALL = 1 << 4,
	CST_RANGE_RETURN = 1 << 5,
	CST_RANGE_EXCEPTION_RETURN = 1 << 6,
};

struct cst_record {
	uint8_t kind; /* enum cst_record_kind */
	uint8_t flags; /* enum cst_range_flag */
	uint16_t source; /* an index: trace IDs repeat across sinks, and TRBE has none */
	/*
	 * A small number that names the range's code wherever it is loaded, to index your own
	 * tables with. Its value can differ from run to run, so let no output depend on it.
	 */
	uint32_t block : 24;
	uint32_t instruction_count : 8; /* 0 for all but ranges; a longer run comes in pieces */
	union {
		uint64_t address;
		uint64_t value;
		const struct cst_event *event; /* lives as long as the record */
	};
};

/* The code of a range. Blocks can overlap, since flow can enter and leave one anywhere. */
struct cst_block {
	const struct cst_image *image; /* NULL for memory that came from a callback */
	const uint8_t *code;
	uint64_t offset; /* in the image; without one, the address */
	int32_t displacement; /* of a direct branch's target, from the block's start */
	uint16_t size;
	uint8_t instruction_count;
	uint8_t last_size; /* of the last instruction */
	uint8_t isa; /* enum cst_isa */
	uint8_t flags; /* enum cst_range_flag, less CST_RANGE_TAKEN */
};

enum cst_gap_reason {
	CST_GAP_NO_IMAGE, /* there is no code for this address, or no telling which */
	CST_GAP_IMAGE_MISMATCH, /* the trace and the code contradict each other */
	CST_GAP_OVERFLOW, /* the trace unit's own FIFO overflowed */
	CST_GAP_WRAPPED, /* the sink overwrote older trace */
	CST_GAP_TRUNCATED, /* later trace was dropped, or the data is cut short */
	CST_GAP_BAD_PACKET,
	CST_GAP_UNKNOWN_PATH, /* instructions ran, and the trace does not say which */
	CST_GAP_REASON_COUNT,
};

struct cst_gap {
	enum cst_gap_reason reason;
	bool has_address;
	uint64_t address;
	const struct cst_image *image; /* the missing or wrong one, or NULL */
	const char *detail; /* a constant phrase */
};

enum cst_security { CST_SECURE, CST_NON_SECURE, CST_ROOT, CST_REALM };

#define CST_LEVEL_UNKNOWN 0xff

/* The state of the core, as the trace gives it. */
struct cst_core_state {
	uint32_t context_id, vmid;
	bool has_context_id, has_vmid;
	bool is_64bit;
	uint8_t level; /* the exception level, or CST_LEVEL_UNKNOWN */
	uint8_t security; /* enum cst_security */
};

struct cst_context {
	struct cst_core_state core;
	int32_t pid, tid; /* -1 if unknown */
	uint32_t execs; /* how often the process has replaced its program */
	const char *name; /* the thread's, or NULL; lives as long as the capture */
};

struct cst_exception {
	uint32_t number; /* as the protocol numbers it */
	bool has_return_address;
	bool is_call; /* SVC, HVC or SMC, not an interrupt or a fault */
	uint64_t return_address;
	const char *name; /* a constant, such as "irq" */
};

enum cst_transaction { CST_TRANSACTION_START, CST_TRANSACTION_COMMIT, CST_TRANSACTION_FAIL };

struct cst_instrumentation {
	uint64_t value;
	uint8_t level;
};

enum cst_software_kind {
	CST_SOFTWARE_DATA, /* a write to an STM channel or an ITM stimulus port */
	CST_SOFTWARE_FLAG,
	CST_SOFTWARE_TRIGGER,
	CST_SOFTWARE_FREQUENCY,
	CST_SOFTWARE_ERROR,
	CST_SOFTWARE_DWT, /* the channel is the packet's discriminator */
};

struct cst_software {
	uint64_t value;
	uint16_t master, channel;
	uint8_t kind; /* enum cst_software_kind */
	uint8_t bits; /* the width of the value */
	bool is_marked;
};

struct cst_event {
	union {
		struct cst_gap gap;
		struct cst_context context;
		struct cst_exception exception;
		struct cst_instrumentation instrumentation;
		struct cst_software software;
	};
};

/* Whether trace itself is missing there, so that any thread could have run unseen. */
bool cst_gap_is_loss(enum cst_gap_reason reason);
/* Such as "no-image". */
const char *cst_gap_reason_name(enum cst_gap_reason reason);

#ifdef __cplusplus
}
#endif
