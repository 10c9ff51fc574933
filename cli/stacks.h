/* SPDX-License-Identifier: Apache-2.0 */
/* What the commands that follow the call stacks of one capture share. */
#pragma once

#include "cli/reading.h"
#include "decoder/analysis/caveats.h"
#include "decoder/analysis/stacks.h"

/* Reads the rest of the capture into @stacks and, unless that is NULL, @caveats. */
int read_stacks(struct reading *reading, struct cst_stacks *stacks, struct caveats *caveats,
		struct cst_error **error);
/* Fails for a capture of software messages alone. reading_finish() explains an empty one. */
int check_instructions(const struct reading *reading, const struct caveats *caveats,
		       struct cst_error **error);
