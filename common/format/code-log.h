/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The code log: what was in executable memory, wherever and whenever that was not the mapped file.
 * It lies over the history of mappings, which still says whose code an address is.
 */
#pragma once

#include "common/util/array.h"
#include "common/util/span.h"

/* The manifest lists the log as an image with this path. */
#define CODE_LOG_PATH "[code log]"
#define CODE_LOG_MAGIC "CSTCODE1"

enum code_kind {
	CODE_BYTES, /* the memory holds these bytes */
	CODE_FIRST_BYTES, /* the same, where it has held no code before */
	CODE_UNKNOWN,
	CODE_AS_MAPPED, /* it holds the bytes of the mapped file again */
	CODE_CLOCK, /* at this moment, CLOCK_MONOTONIC read @address */
	/* These say how code was watched, and not what it was. */
	CODE_WRITABLE, /* it can change with no report */
	CODE_SEALED, /* it no longer can */
	CODE_LOOK, /* all the writable code of the process was read, from @since on */
	CODE_KIND_COUNT,
};

/* Each holds from its moment on. Of two with one moment, the later in the log prevails. */
struct code_entry {
	uint64_t time_ns;
	uint64_t since; /* if not 0, the bytes appeared at some moment from this one to @time_ns */
	uint64_t address, size;
	int32_t pid; /* or PID_EVERY */
	enum code_kind kind;
	const uint8_t *bytes;
	uint64_t listed; /* when a jitdump last listed code here before @time_ns; not in the file */
};

/* Entries in the form that the file has after its magic. */
typedef ARRAY(uint8_t) code_log;

static inline bool code_kind_has_bytes(enum code_kind kind)
{
	return kind == CODE_BYTES || kind == CODE_FIRST_BYTES;
}

/* False when memory runs out. */
bool code_log_append(code_log *log, const struct code_entry *entry);
/* Takes the first entry off @rest. False at the end, or at damage, which stays in @rest. */
bool code_log_next(struct span *rest, struct code_entry *entry);
