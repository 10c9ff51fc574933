/* SPDX-License-Identifier: Apache-2.0 */
/* Finds a span of time by its timestamps, so that the trace around it need not be decoded. */
#pragma once

#include "decoder/engine/cursor.h"

/*
 * Narrows @fragments to a part that holds all of the capture's selected time. It is left whole
 * where the timestamps are few, or are seen to run backwards.
 */
int time_search_narrow(struct fragment_list *fragments, struct worker_scratch *scratch,
		       struct cst_error **error);
