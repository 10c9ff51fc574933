/* SPDX-License-Identifier: Apache-2.0 */
/* The one language that every protocol speaks to the follower. */
#pragma once

#include <cstrace/record.h>

#include "common/util/array.h"

enum element_kind {
	/*
	 * @count atoms, oldest in bit 0 of @atoms, set for executed; each ends at a waypoint. With
	 * ELEMENT_HAS_ADDRESS, flow then goes on at @address in @isa. Either part can be absent.
	 */
	ELEMENT_FLOW,
	/*
	 * A sync point: the return stack is empty, and an address will follow. @number elements
	 * from before it are still speculative.
	 */
	ELEMENT_SYNC,
	ELEMENT_TRACE_ON,
	/* @core. An ID that it lacks keeps its earlier value. */
	ELEMENT_CONTEXT,
	/*
	 * Exception @number, called @text. With ELEMENT_HAS_ADDRESS, instructions ran up to, and
	 * not including, @address. The handler's address comes in a later element.
	 */
	ELEMENT_EXCEPTION,
	ELEMENT_EXCEPTION_RETURN,
	/* Instructions ran up to and including @address, and no branch among them was taken. */
	ELEMENT_RUN_THROUGH,
	/* The same, but the instruction at @address is a branch that was taken. */
	ELEMENT_SOURCE_ADDRESS,
	/* @number instructions (with ELEMENT_HAS_COUNT) ran on an untold path, maybe to @address.
	 */
	ELEMENT_Q,
	/* Trace was lost, for enum cst_gap_reason @number; @text says how. */
	ELEMENT_GAP,

	/* These become records as they are. */
	ELEMENT_TIMESTAMP, /* @value; with ELEMENT_HAS_COUNT, @number cycles after the last count */
	ELEMENT_CYCLES, /* @value */
	ELEMENT_EVENT, /* @value */
	ELEMENT_TRANSACTION, /* @value */
	ELEMENT_TIMESTAMP_MARKER,
	ELEMENT_INSTRUMENTATION, /* @value, at exception level @number */
	ELEMENT_SOFTWARE, /* @software */

	/* These resolve speculation. */
	ELEMENT_COMMIT, /* the oldest @number speculative elements */
	ELEMENT_CANCEL, /* the newest @number */
	ELEMENT_MISPREDICT, /* the newest atom was the opposite */
	ELEMENT_DISCARD, /* all of them */
	ELEMENT_PLACEHOLDER, /* one that only takes a place among them */
};

enum element_flag {
	ELEMENT_HAS_ADDRESS = 1 << 0,
	ELEMENT_HAS_COUNT = 1 << 1,
	/* An exception that is SVC, HVC or SMC. */
	ELEMENT_IS_CALL = 1 << 2,
	/* An exception taken at a branch's target: @address stands for the branch's own address
	   packet. */
	ELEMENT_AT_TARGET = 1 << 3,
	/* It counts as one speculative element, as each atom does. */
	ELEMENT_IS_P0 = 1 << 4,
};

enum { MAX_ELEMENT_ATOMS = 64 };

/* Unused members are zero, so that elements compare as bytes. */
struct element {
	uint8_t kind, flags;
	uint8_t isa; /* enum cst_isa; in a 64-bit context the follower reads A32 as A64 */
	uint8_t count;
	uint32_t number;
	union {
		struct {
			union {
				uint64_t atoms;
				uint64_t value;
				const char *text; /* a constant */
			};
			uint64_t address;
		};
		struct cst_core_state core;
		struct cst_software software;
	};
};

typedef ARRAY(struct element) element_list;

/* Whoever parses has reserved room beforehand. */
static inline struct element *element_add(element_list *list, enum element_kind kind)
{
	struct element *element = &list->items[list->count++];

	memset(element, 0, sizeof(*element));
	element->kind = kind;
	return element;
}

static inline void element_add_gap(element_list *list, enum cst_gap_reason reason, const char *text)
{
	struct element *gap = element_add(list, ELEMENT_GAP);

	gap->number = reason;
	gap->text = text;
}

enum thread_id_source {
	THREAD_ID_NONE,
	THREAD_ID_CONTEXT,
	THREAD_ID_CONTEXT_ABOVE_ASID, /* a 32-bit kernel keeps the ASID in the low byte */
	THREAD_ID_VMID, /* a kernel at EL2 */
};

/* How to follow a unit's elements, as its registers decide. */
struct flow_rules {
	uint32_t max_speculation;
	uint8_t waypoints; /* the enum instruction_class that get an atom; 0 for no instruction
			      trace */
	uint8_t thread_id; /* enum thread_id_source */
	bool has_return_stack; /* a taken indirect branch with no address returns to the last call
				*/
	bool has_timestamps;
	bool is_m_profile;
	bool has_data_trace; /* which is not decoded */
	bool needs_context; /* the instruction set is unknown until a context comes */
};

static inline bool element_is_start(const struct element *element)
{
	return element->kind == ELEMENT_TRACE_ON || element->kind == ELEMENT_CONTEXT;
}

/* Applies a context element. */
static inline void core_state_merge(struct cst_core_state *core, const struct cst_core_state *news)
{
	core->is_64bit = news->is_64bit;
	core->level = news->level;
	core->security = news->security;
	if (news->has_context_id) {
		core->has_context_id = true;
		core->context_id = news->context_id;
	}
	if (news->has_vmid) {
		core->has_vmid = true;
		core->vmid = news->vmid;
	}
}

/* The thread that runs in @core, or else @otherwise. Either is -1 if unknown. */
static inline int32_t core_state_thread(const struct cst_core_state *core,
					const struct flow_rules *rules, int32_t otherwise)
{
	int32_t traced = -1;

	if (rules->thread_id == THREAD_ID_VMID && core->has_vmid)
		traced = core->vmid & INT32_MAX;
	else if (rules->thread_id == THREAD_ID_CONTEXT && core->has_context_id)
		traced = core->context_id & INT32_MAX;
	else if (rules->thread_id == THREAD_ID_CONTEXT_ABOVE_ASID && core->has_context_id)
		traced = core->context_id >> 8;
	/* A kernel that does not keep thread IDs in the register leaves it zero. */
	return traced <= 0 && otherwise >= 0 ? otherwise : traced;
}
