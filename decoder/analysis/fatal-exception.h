/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Picks out the exception that killed a thread as the records go by. Demand paging can raise the
 * same one at the same address, so it is the last of those, which a second decoder counts.
 */
#pragma once

#include <cstrace/decoder.h>
#include <cstrace/process.h>

#include "common/util/array.h"
#include "common/util/error.h"

typedef struct cst_decoder *decoder_maker(const void *context, struct cst_error **error);

/* A zeroed one finds nothing. */
struct fatal_exception {
	struct cst_crash crash;
	decoder_maker *new_decoder;
	const void *context;
	ARRAY(struct cst_context) contexts; /* by source */
	uint64_t seen,
		total; /* of exceptions that look like it; the total is 0 until it is counted */
	bool was_found;
	size_t source;
	int32_t tid;
};

/* @new_decoder gives the same records from the start. It is called only if there is a need. */
void fatal_exception_init(struct fatal_exception *fatal, const struct cst_capture *capture,
			  decoder_maker *new_decoder, const void *context);
/* Takes every batch. Sets *@found to the exception if it is in this one, or else to NULL. */
int fatal_exception_find(struct fatal_exception *fatal, const struct cst_record *records,
			 size_t count, const struct cst_record **found, struct cst_error **error);
void fatal_exception_release(struct fatal_exception *fatal);
