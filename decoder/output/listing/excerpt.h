/* SPDX-License-Identifier: Apache-2.0 */
/* Divides records into those to show and those to hide: of one function, or at the end. */
#pragma once

#include "decoder/analysis/function-filter.h"
#include "decoder/output/listing/printer.h"

struct excerpt_source {
	bool is_in_function;
	uint64_t steps; /* instructions and software messages that the function filter let by */
	uint64_t records; /* the same, of every kind; these count where there are no steps */
	uint64_t to_hide;
	uint64_t seen; /* records, whether or not the filter let them by */
	uint64_t end; /* how many of those there were up to the last step */
};

/* Set @filter.functions, or leave it NULL for all code, and zero the rest. */
struct excerpt {
	struct function_filter filter;
	ARRAY(struct excerpt_source) sources;
};

/* Starts afresh, for the records of a new decoder. */
int excerpt_start(struct excerpt *excerpt, const struct cst_capture *capture,
		  const struct cst_decoder *decoder, struct cst_error **error);
void excerpt_release(struct excerpt *excerpt);

/* Counts the steps of each source, and finds its end. */
void excerpt_count(struct excerpt *excerpt, const struct cst_record *records, size_t count);
/* After counting: when @decoder gives the same records again, show only each source's last. */
void excerpt_keep_last(struct excerpt *excerpt, const struct cst_decoder *decoder, uint64_t steps);
/* Passes every record to @printer. */
void excerpt_print(struct excerpt *excerpt, struct printer *printer,
		   const struct cst_record *records, size_t count);
