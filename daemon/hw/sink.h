/* SPDX-License-Identifier: Apache-2.0 */
/* A sink's buffer: how full it is, and its bytes. */
#pragma once

#include <sys/types.h>

#include "daemon/hw/topology.h"

struct sink_level {
	uint64_t size; /* of the buffer that the hardware is using */
	uint64_t used; /* @size once it has wrapped */
	uint64_t pointer; /* where the next byte goes */
	bool is_known; /* false when @used cannot be told before a wrap, as with scatter-gather */
	bool has_wrapped;
};

/* Reads the registers of a running ETR, ETF or ETB, whichever back end started it. */
int sink_read_level(const struct device *sink, struct sink_level *level, struct cst_error **error);
/* Whether the hardware is capturing or, for an ETF, passing trace on. */
bool sink_is_running(const struct device *sink);
/* The size of a sink's own memory, or the size that an ETR is set to. 0 for a TPIU or a TRBE. */
uint64_t sink_size(const struct device *sink);
/* The same, but for an ETR it is the size of the buffer that it last ran with. */
uint64_t sink_memory_size(const struct device *sink);
bool sink_needs_contiguous_memory(const struct device *sink);

/*
 * Opens the captured bytes, oldest first, for read(2) to the end; expect short reads. Stop every
 * source first. Closing the descriptor frees the buffer, so a run can be read only once. Close it
 * before a source is started or stopped, or the driver leaves the sink on until reboot.
 * Fails with CST_ERROR_EMPTY if the sink has not run since it was last read.
 */
int sink_open(const struct device *sink, struct cst_error **error);

/* Sets the flag that sends newly enabled sources here. It starts and stops nothing. */
int sink_select(const struct device *sink, bool is_selected, struct cst_error **error);
/* Frees what the sink holds, unread. */
void sink_discard(const struct device *sink);

/* Whether a run of @length bytes, which begin with @head, lost its start in a buffer of @size. */
bool sink_data_has_wrapped(const uint8_t *head, uint64_t length, uint64_t size);
