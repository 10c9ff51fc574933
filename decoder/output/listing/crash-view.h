/* SPDX-License-Identifier: Apache-2.0 */
/* The way to a crash: the dying thread's last steps, its stack, and then those of the others. */
#pragma once

#include <cstrace/index.h>
#include <cstrace/process.h>

#include "decoder/analysis/passes.h"
#include "decoder/output/listing/printer.h"

/* Set the first three members, and zero the rest. */
struct crash_view {
	const struct cst_capture *capture;
	const struct cst_crash_site *site;
	uint64_t last; /* how many instructions to show; 0 for a screenful of branches */

	bool is_recorded;
	struct cst_crash crash;
	struct cst_decoder *decoder; /* that of @stacks */
	struct cst_stacks *stacks; /* as they stood at the crash */
	struct printer *printer;
	uint64_t steps, to_hide;
	struct cst_record previous;
	uint64_t repeats; /* of that record, since it came */
	bool has_shown;
	const struct cst_decoder *flow; /* narrowed to the thread */
};

/* Leaves in @passes a decoder for the steps to show. Its decoders, like @spare, have the index. */
int crash_view_prepare(struct crash_view *view, struct passes *passes, struct cst_decoder *spare,
		       struct cst_error **error);
/* @printer is made for that decoder. */
int crash_view_print(struct crash_view *view, struct passes *passes, struct printer *printer,
		     struct cst_error **error);
/* Frees @spare too. */
void crash_view_release(struct crash_view *view);
